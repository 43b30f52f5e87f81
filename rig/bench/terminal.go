//go:build linux

package bench

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/tutti/tutti/rig/standin"
)

const (
	mainAnswer = "RIG-DONE"
	// timedKeys fit on one row, start as no other row does, and open no menu in any editor.
	timedKeys = "xylophonesandquickbrownfoxesjumpoverthelazydogwhilefiveboxingwizardslookonwarily"

	settling, idling = 2 * time.Second, 3 * time.Second

	// A sub-agent streams 50 deltas of a token or two each second, for 40 seconds.
	deltaGapMS, deltas = 20, 2000
	streamedLine       = "The quick brown fox jumps over a lazy old dog, once again.\n\n"
	deltasPerLine      = 10
)

func answering(*driver, scratch) standin.Script {
	return standin.Script{{Marker: mainMarker, Final: mainAnswer}}
}

func firstFrame() scenario {
	return scenario{name: "first-frame", brief: true, script: answering, use: func(c *console) ([]Metric, error) {
		figures, err := c.open()
		if err == nil {
			_, err = c.ask()
		}
		return figures, err
	}}
}

// afterATurn measures once a turn has ended and the UI has had time to settle.
func afterATurn(name string, measure func(*console) ([]Metric, error)) scenario {
	return scenario{name: name, script: answering, use: func(c *console) ([]Metric, error) {
		if _, err := firstFrame().use(c); err != nil {
			return nil, err
		}
		c.rest(settling)
		return measure(c)
	}}
}

func idle() scenario {
	return afterATurn("idle", func(c *console) ([]Metric, error) {
		cpu, written := treeCPU(), c.Mark()
		c.rest(idling)
		figures := []Metric{
			lower("CPU ms a second", ms(int64(treeCPU()-cpu))/idling.Seconds()),
			lower("output bytes a second", float64(c.Mark()-written)/idling.Seconds()),
			peakMemory(treeMemory()),
		}
		_, err := c.typeOut("x") // it was idle, and not dead
		return figures, err
	})
}

func keysIdle() scenario { return afterATurn("keys-idle", timeKeys) }

func timeKeys(c *console) ([]Metric, error) {
	delays, err := c.typeOut(timedKeys)
	if err != nil {
		return nil, err
	}
	return []Metric{lower("key to screen ms", median(delays)), lower("key to screen ms, p95", p95(delays))}, nil
}

// keysBusy times keys while n sub-agents all stream text.
func keysBusy(n int) scenario {
	return scenario{
		name: fmt.Sprint("keys-", n), agents: n,
		script: func(d *driver, _ scratch) standin.Script {
			text := strings.Repeat(streamedLine, deltas/deltasPerLine)
			return delegation(d, n, func(i int) []standin.Step {
				return []standin.Step{{Text: text + childAnswer(i), Chunks: deltas, GapMS: deltaGapMS}}
			})
		},
		use: func(c *console) ([]Metric, error) {
			if _, err := c.open(); err != nil {
				return nil, err
			}
			if _, err := c.send(); err != nil {
				return nil, err
			}
			select {
			case <-c.traffic.allOpen:
				return timeKeysUnderLoad(c)
			case <-c.Exited():
			case <-c.ctx.Done():
			}
			return nil, fmt.Errorf("only %d of %d sub-agents streamed", c.traffic.begun.Load(), n)
		},
	}
}

func timeKeysUnderLoad(c *console) ([]Metric, error) {
	began, streamed, cpu, rigCPU := time.Now(), c.traffic.deltas.Load(), treeCPU(), usedCPU(syscall.RUSAGE_SELF)
	figures, err := timeKeys(c)
	if err != nil {
		return nil, err
	}
	if ended := c.traffic.ended.Load(); ended > 0 {
		return nil, fmt.Errorf("%d streams ended before the last key showed", ended)
	}
	seconds := time.Since(began).Seconds()
	return append(figures,
		lower("CPU ms a second", ms(int64(treeCPU()-cpu))/seconds),
		peakMemory(treeMemory()),
		Metric{Name: "deltas a second", Value: float64(c.traffic.deltas.Load()-streamed) / seconds},
		Metric{Name: "rig's CPU ms a second", Value: ms(int64(usedCPU(syscall.RUSAGE_SELF)-rigCPU)) / seconds},
	), nil
}
