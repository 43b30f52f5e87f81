package cluster

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// The lanes of a job's log.
const (
	orders  = "order"
	reports = "report"
	blobs   = "blob"
)

// storage is a hub's two streams in JetStream. The queue has a message for each
// job that is not done, and a consumer for each label. The log has all that is said.
type storage struct {
	js         jetstream.JetStream
	queue, log jetstream.Stream
	// id keeps hubs that share a NATS cluster apart.
	id        string
	lease     time.Duration
	consumers map[string]jetstream.Consumer // only the dispatcher uses them
}

func openStorage(ctx context.Context, conn *nats.Conn, id string, replicas int, lease time.Duration) (s *storage, err error) {
	s = &storage{id: id, lease: lease, consumers: map[string]jetstream.Consumer{}}
	if s.js, err = jetstream.New(conn); err != nil {
		return nil, err
	}
	open := func(name string, retention jetstream.RetentionPolicy) (jetstream.Stream, error) {
		return s.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
			Name: "tutti-" + id + "-" + name, Subjects: []string{s.subject(name, ">")}, Retention: retention, Replicas: replicas,
		})
	}
	if s.queue, err = open("queue", jetstream.WorkQueuePolicy); err == nil {
		s.log, err = open("log", jetstream.LimitsPolicy)
	}
	return s, err
}

func (s *storage) subject(parts ...string) string {
	return "tutti." + s.id + "." + strings.Join(parts, ".")
}

// place is where in a job's log an entry is: in a lane, by an attempt or with 0 the owner.
type place struct {
	job, lane string
	by        int
	key       string
}

func (s *storage) at(p place) string {
	return s.subject("log", token(p.job), p.lane, fmt.Sprint(p.by), token(p.key))
}

// once stores data unless its subject has a message, and returns the Seq of that or this.
func (s *storage) once(ctx context.Context, stream jetstream.Stream, subject string, data []byte) (uint64, error) {
	ack, err := s.js.Publish(ctx, subject, data, jetstream.WithExpectLastSequencePerSubject(0))
	if err == nil {
		return ack.Sequence, nil
	}
	if _, answered := errors.AsType[*jetstream.APIError](err); answered {
		if earlier, err := stream.GetLastMsgForSubject(ctx, subject); err == nil {
			return earlier.Sequence, nil
		}
	}
	return 0, err
}

func (s *storage) add(ctx context.Context, p place, e entry) (uint64, error) {
	return s.once(ctx, s.log, s.at(p), pack(e, e.body))
}

func (s *storage) replace(ctx context.Context, p place, e entry) error {
	_, err := s.js.Publish(ctx, s.at(p), pack(e, e.body))
	return err
}

func (s *storage) read(ctx context.Context, p place) (entry, error) {
	return entryOf(s.log.GetLastMsgForSubject(ctx, s.at(p)))
}

// next returns the first entry of a lane after a Seq.
func (s *storage) next(ctx context.Context, job, lane string, after uint64) (entry, error) {
	return entryOf(s.log.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(s.subject("log", token(job), lane, ">"))))
}

// entryOf returns one with no Seq if there is no message.
func entryOf(m *jetstream.RawStreamMsg, err error) (entry, error) {
	var e entry
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return e, nil
	} else if err == nil {
		e.body, err = unpack(m.Data, &e)
		e.Seq = m.Sequence
	}
	return e, err
}

// scan yields the messages of a stream whose subjects match.
func scan(ctx context.Context, stream jetstream.Stream, subjects string) iter.Seq2[*jetstream.RawStreamMsg, error] {
	return func(yield func(*jetstream.RawStreamMsg, error) bool) {
		for seq := uint64(1); ; {
			m, err := stream.GetMsg(ctx, seq, jetstream.WithGetMsgSubject(subjects))
			if errors.Is(err, jetstream.ErrMsgNotFound) || !yield(m, err) || err != nil {
				return
			}
			seq = m.Sequence + 1
		}
	}
}

// jobOf returns the job in a subject of either stream, and the part after it.
func jobOf(subject string) (job, next string) {
	parts := strings.Split(subject, ".")
	return fromToken(parts[3]), parts[4]
}

func (s *storage) enqueue(ctx context.Context, job, label string) (uint64, error) {
	return s.once(ctx, s.queue, s.subject("queue", token(job), label), nil)
}

func (s *storage) dequeue(ctx context.Context, job string) error {
	m, err := s.queue.GetLastMsgForSubject(ctx, s.subject("queue", token(job), "*"))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return s.queue.DeleteMsg(ctx, m.Sequence)
}

func (s *storage) purge(ctx context.Context, job string) error {
	return s.log.Purge(ctx, jetstream.WithPurgeSubject(s.subject("log", token(job), ">")))
}

// due returns a job with a label that is new, or whose lease has run out, or else nil.
func (s *storage) due(ctx context.Context, label string) (m jetstream.Msg, err error) {
	consumer := s.consumers[label]
	if delete(s.consumers, label); consumer == nil {
		consumer, err = s.queue.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: label, FilterSubject: s.subject("queue", "*", label), AckWait: s.lease, MaxAckPending: -1, InactiveThreshold: keep,
		})
		if err != nil {
			return nil, err
		}
	}
	batch, err := consumer.FetchNoWait(1)
	if err != nil {
		return nil, err
	}
	if m = <-batch.Messages(); m != nil || batch.Error() == nil {
		s.consumers[label] = consumer
		return m, nil
	}
	return nil, batch.Error()
}

// extend and requeue take the subject on which a delivery is acknowledged, which
// outlasts the hub as a jetstream.Msg would not. If they fail, the lease runs out.
func (s *storage) extend(ack string) { _ = s.js.Conn().Publish(ack, []byte("+WPI")) }

func (s *storage) requeue(ctx context.Context, ack string, delay time.Duration) {
	nak := "-NAK"
	if delay > 0 {
		nak += fmt.Sprintf(` {"delay": %d}`, delay)
	}
	_, _ = s.js.Conn().RequestWithContext(ctx, ack, []byte(nak))
}
