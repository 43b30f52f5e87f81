package api

import (
	"context"
	"errors"

	"github.com/tutti/tutti"
)

const (
	defaultPage, maxPage     = 200, 10_000
	defaultOutput, maxOutput = 64 << 10, 4 << 20
)

type (
	listIn struct {
		where
		Everywhere bool `json:"everywhere,omitempty" about:"those of every directory"`
		Limit      int  `json:"limit,omitempty" about:"200 unless given, and at most 10,000"`
	}
	searchIn struct {
		listIn
		Query string `json:"query,omitempty"`
	}
	logIn struct {
		which
		After int64 `json:"after,omitempty" about:"the number of the last event that you have"`
		Limit int   `json:"limit,omitempty" about:"200 unless given, and at most 10,000"`
	}
	beforeIn struct {
		which
		Agent  string `json:"agent,omitempty" about:"the default is every agent"`
		Before int64  `json:"before,omitempty" about:"an event's number; the default is the end"`
		Limit  int    `json:"limit,omitempty" about:"200 unless given, and at most 10,000"`
	}
	outputIn struct {
		which
		Job   string `json:"job"`
		Limit int    `json:"limit,omitempty" about:"in bytes: 64 KiB unless given, and at most 4 MiB"`
	}
	postedIn struct {
		which
		Key string `json:"key"`
	}
	closeIn struct {
		which
		IfIdle bool `json:"if_idle,omitempty" about:"leave it open if it is at work"`
	}
	position struct {
		Seq int64 `json:"seq"`
	}
	standing struct {
		Session string      `json:"session"`
		Dir     string      `json:"dir"`
		Seq     int64       `json:"seq"`
		Usage   tutti.Usage `json:"usage"`
	}
)

func standingOf(r tutti.Reading) standing { return standing{r.ID(), r.Dir(), r.Seq(), r.Usage()} }

func sessionOperations() []*operation {
	return []*operation{
		define("sessions.start", "POST /api/sessions", "Runtime.Start",
			"Start a session, or open a stored one; with input, send that too", start),
		inDir("sessions.list", "GET /api/sessions", "Runtime.Sessions", "List stored sessions, newest first",
			func(_ context.Context, r *tutti.Runtime, in listIn) (out list[tutti.Summary], err error) {
				if in.Limit, err = bounded(in.Limit, defaultPage, maxPage); err != nil {
					return out, err
				}
				return listed(r.Sessions(in.Everywhere, in.Limit))
			}),
		slow(inDir("sessions.search", "GET /api/search", "Runtime.Search", "List the sessions that hold every word of a query",
			func(ctx context.Context, r *tutti.Runtime, in searchIn) (out list[tutti.Found], err error) {
				if in.Limit, err = bounded(in.Limit, defaultPage, maxPage); err != nil {
					return out, err
				}
				return listed(r.Search(ctx, in.Query, in.Everywhere, in.Limit))
			})),
		inDir("sessions.latest", "GET /api/latest", "Runtime.Find", "Find a directory's latest session",
			func(_ context.Context, r *tutti.Runtime, _ where) (tutti.Summary, error) { return r.Find("") }),
		define("sessions.open", "GET /api/open", "", "List the sessions that are open here",
			func(_ context.Context, s *service, _ nothing) (list[standing], error) {
				return listOf(each(s.hub.Open(), func(open *tutti.Session) standing { return standingOf(open) })), nil
			}),
		onStored("session.find", "GET /api/sessions/{session}", "Runtime.Find", "Find a stored session",
			func(_ context.Context, _ *tutti.Runtime, stored tutti.Summary, _ which) (tutti.Summary, error) {
				return stored, nil
			}),
		onReading("session.standing", "GET /api/sessions/{session}/standing", "Session.ID Session.Dir Session.Seq Session.Usage Runtime.Read",
			"Give the number of the last event, and what has been used",
			func(_ context.Context, r tutti.Reading, _ which) (standing, error) { return standingOf(r), nil }),
		onReading("session.overview", "GET /api/sessions/{session}/overview", "Session.Overview",
			"Say how a session stands; a view takes this, then the events after its seq",
			func(_ context.Context, r tutti.Reading, _ which) (tutti.Overview, error) { return r.Overview(), nil }),
		eventsOperation(),
		onStored("session.log", "GET /api/sessions/{session}/log", "Runtime.Log Runtime.LogAfter", "Give a page of stored events, oldest first", logPage),
		onReading("session.before", "GET /api/sessions/{session}/before", "Session.Before", "Give the page of events that ends before a number",
			func(_ context.Context, r tutti.Reading, in beforeIn) (out list[*tutti.Event], err error) {
				if in.Limit, err = bounded(in.Limit, defaultPage, maxPage); err != nil {
					return out, err
				}
				return listed(r.Before(in.Agent, in.Before, in.Limit))
			}),
		onReading("session.jobs", "GET /api/sessions/{session}/jobs", "Session.OpenJobs", "List the unfinished jobs",
			func(_ context.Context, r tutti.Reading, _ which) (list[tutti.Job], error) {
				return listOf(r.OpenJobs()), nil
			}),
		ifOpen("session.asks", "GET /api/sessions/{session}/asks", "Session.Asks", "List the approvals and questions that wait", (*tutti.Session).Asks),
		ifOpen("session.mcp", "GET /api/sessions/{session}/mcp", "Session.MCPServers", "List an open session's MCP servers, with their state",
			func(s *tutti.Session) ([]tutti.MCPServer, error) { return s.MCPServers(), nil }),
		onReading("session.output", "GET /api/sessions/{session}/jobs/{job}/output", "Session.Output", "Give the head and tail of a shell job's output",
			func(_ context.Context, r tutti.Reading, in outputIn) (out text, err error) {
				if in.Limit, err = bounded(in.Limit, defaultOutput, maxOutput); err == nil {
					out.Text, err = r.Output(in.Job, in.Limit)
				}
				return out, err
			}),
		slow(onReading("session.prompts", "GET /api/sessions/{session}/prompts", "Session.Prompts", "List what a session can be rewound to",
			func(_ context.Context, r tutti.Reading, _ which) (list[tutti.Prompt], error) {
				return listed(r.Prompts())
			})),
		onReading("session.posted", "GET /api/sessions/{session}/posted", "Session.Posted", "Give the number of the event that took a key, or 0",
			func(_ context.Context, r tutti.Reading, in postedIn) (position, error) {
				return position{r.Posted(in.Key)}, nil
			}),
		slow(onReading("session.wait", "GET /api/sessions/{session}/result", "Session.Wait", "Wait until the lead has no open turn, and say how its latest ended",
			func(ctx context.Context, r tutti.Reading, _ which) (tutti.Result, error) { return r.Wait(ctx) })),
		slow(onStored("session.diff", "GET /api/sessions/{session}/diff", "Runtime.Diff", "Give a session's changes to files, by agent",
			func(ctx context.Context, r *tutti.Runtime, stored tutti.Summary, _ which) (list[tutti.Changes], error) {
				return listed(r.Diff(ctx, stored))
			})),
		slow(onStored("session.undo", "POST /api/sessions/{session}/undo", "Runtime.Undo", "Take back the latest turn that changed files",
			func(ctx context.Context, r *tutti.Runtime, stored tutti.Summary, _ which) (tutti.Applied, error) {
				return r.Undo(ctx, stored)
			})),
		slow(onStored("session.redo", "POST /api/sessions/{session}/redo", "Runtime.Redo", "Take back the latest undo",
			func(ctx context.Context, r *tutti.Runtime, stored tutti.Summary, _ which) (tutti.Applied, error) {
				return r.Redo(ctx, stored)
			})),
		slow(onStored("session.fork", "POST /api/sessions/{session}/fork", "Runtime.Fork", "Store a copy of a session",
			func(_ context.Context, r *tutti.Runtime, stored tutti.Summary, _ which) (tutti.Summary, error) {
				return r.Fork(stored)
			})),
		define("session.close", "POST /api/sessions/{session}/close", "Session.Close",
			"Stop a session's requests and commands, and let go of it; it can be resumed", closeSession),
		define("session.delete", "DELETE /api/sessions/{session}", "Runtime.Delete", "Erase a session that is not at work", deleteSession),
	}
}

func logPage(_ context.Context, r *tutti.Runtime, stored tutti.Summary, in logIn) (out list[*tutti.Event], err error) {
	if in.Limit, err = bounded(in.Limit, defaultPage, maxPage); err != nil {
		return out, err
	}
	for e, err := range r.LogAfter(stored, in.After) {
		if err != nil {
			return out, err
		}
		if out.Items = append(out.Items, e); len(out.Items) == in.Limit {
			break
		}
	}
	return listOf(out.Items), nil
}

func atWork(r tutti.Reading) bool { return r.Overview().Lead.Open || len(r.OpenJobs()) > 0 }

func closeSession(ctx context.Context, s *service, in closeIn) (out standing, err error) {
	reading, err := s.read(ctx, in.Session)
	if err != nil {
		return out, err
	}
	if open, isOpen := reading.(*tutti.Session); isOpen && (!in.IfIdle || !atWork(open)) {
		if err := open.Close(); err != nil && !errors.Is(err, tutti.ErrClosed) {
			return out, err
		}
	}
	return standingOf(reading), nil
}

func deleteSession(ctx context.Context, s *service, in which) (out nothing, err error) {
	open, stored, err := s.find(ctx, in.Session)
	switch {
	case err != nil:
		return out, err
	case open != nil && atWork(open):
		return out, tutti.ErrWorking
	case open != nil:
		if err := open.Close(); err != nil || open.Seq() == 0 {
			return out, err
		}
	}
	return out, s.runtime.Delete(stored)
}
