//go:build linux

package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// commandViews opens a stored session of about n events on the command line.
func commandViews(n int) scenario {
	return scenario{
		name: fmt.Sprint("commands-", n), own: true, fixture: longSession(n), resume: true, script: resuming,
		judge: func(t *trial) ([]Metric, error) {
			entries := t.conversation(mainMarker)
			if len(entries) != 1 || entries[0].Step == 0 {
				return nil, errors.New("tutti did not go on with the session in one request")
			}
			var wholes []float64
			show, showErr := timed("show, first line ms", func(int) (time.Duration, error) {
				first, whole, err := timeCommand(t.command("show"), mainAnswer)
				wholes = append(wholes, ms(int64(whole)))
				return first, err
			})
			diff, diffErr := timed("diff ms", func(int) (time.Duration, error) {
				_, whole, err := timeCommand(t.command("diff"), "+"+changedText)
				return whole, err
			})
			return []Metric{
				lower("run --continue, first request ms", ms(entries[0].ArrivalNS-t.startNS)), show, diff, lower("show, all of it ms", median(wholes)),
			}, errors.Join(showErr, diffErr)
		},
	}
}

var tabs = []string{"chat", "agents", "flow", "tasks", "changes", "files", "rewind"}

// webViews opens each page of that session: with a bare request, which is the hub's share, and in Chromium.
func webViews(n int) scenario {
	return scenario{
		name: fmt.Sprint("web-", n), own: true, fixture: longSession(n), script: answering,
		clients: func(ctx context.Context, url string) (figures []Metric, err error) {
			body, err := hubRequest(ctx, http.MethodGet, url+"/api/sessions", "")
			if err != nil {
				return nil, err
			}
			var sessions struct{ Items []struct{ ID string } }
			if err := errors.Join(json.NewDecoder(body).Decode(&sessions), body.Close()); err != nil || len(sessions.Items) != 2 {
				return nil, errors.Join(err, fmt.Errorf("the hub lists %d sessions, want 2", len(sessions.Items)))
			}
			long, other := url+"/ui/sessions?p="+sessions.Items[0].ID, url+"/ui/sessions?p="+sessions.Items[1].ID
			browser, quit, err := startBrowser(ctx)
			if err != nil {
				return nil, err
			}
			defer quit()
			for _, tab := range tabs {
				for _, way := range []struct {
					metric string
					open   func(context.Context, string, string) (time.Duration, error)
				}{{"served ms: ", timePage}, {"shown ms: ", timeBrowsing}} {
					figure, err := timed(way.metric+tab, func(int) (time.Duration, error) {
						if _, err := way.open(browser, other, mainMarker); err != nil { // so that the hub has nothing of the long one at hand
							return 0, err
						}
						return way.open(browser, long+"/"+tab, mainMarker)
					})
					if err != nil {
						return nil, err
					}
					figures = append(figures, figure)
				}
			}
			return figures, nil
		},
	}
}

func startBrowser(ctx context.Context) (browser context.Context, quit func(), err error) {
	ctx, quit = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.WindowSize(1440, 900), chromedp.Flag("no-sandbox", os.Geteuid() == 0))...)
	browser, _ = chromedp.NewContext(ctx) // it ends with the allocator
	headers := network.SetExtraHTTPHeadersParams{Headers: network.Headers{"Authorization": "Bearer " + hubToken}}
	if _, err = chromedp.Call(browser, network.SetExtraHTTPHeaders, headers); err != nil {
		quit()
		return nil, nil, fmt.Errorf("%w: it needs Chromium: %w", errUnsupported, err)
	}
	return browser, quit, nil
}

// timeBrowsing returns how long a page took to load and be laid out. Its text must hold want.
func timeBrowsing(browser context.Context, url, want string) (time.Duration, error) {
	began := time.Now()
	if err := chromedp.Do(browser, chromedp.Navigate(url)); err != nil {
		return 0, err
	}
	shown, err := chromedp.Run(browser, chromedp.Evaluate[bool](fmt.Sprintf("document.body.innerText.includes(%q)", want)))
	if err == nil && !shown {
		err = fmt.Errorf("%s does not show %q", url, want)
	}
	return time.Since(began), err
}
