//go:build linux

package bench

import (
	"fmt"
	"strings"

	"github.com/tutti/tutti/rig/standin"
)

// flowOfSteps is fanout as a flow: a step for each child, and a last one as their parent.
func flowOfSteps(n int) scenario {
	var steps, needs, answers strings.Builder
	for i := range n {
		fmt.Fprintf(&steps, "  - id: s%d\n    prompt: Do task %s\n", i, childMarker(i))
		fmt.Fprintf(&needs, "      - s%d\n", i)
		fmt.Fprintf(&answers, "      {{.steps.s%d.output}}\n", i)
	}
	return flow("flow", n, steps.String(), needs.String(), answers.String())
}

// flowOfItems has one step, with an item for each child.
func flowOfItems(n int) scenario {
	var step strings.Builder
	step.WriteString("  - id: all\n    prompt: Do task {{.item}}\n    each:\n")
	for i := range n {
		fmt.Fprintf(&step, "      - %s\n", childMarker(i))
	}
	return flow("each", n, step.String(), "      - all\n", "      {{.steps.all.output}}\n")
}

func flow(family string, n int, steps, needs, answers string) scenario {
	s := fanout(n)
	s.name, s.own = fmt.Sprint(family, "-", n), true
	s.flow = "steps:\n" + steps + "  - id: last\n    needs:\n" + needs + "    prompt: |\n      Do job " + mainMarker + "\n" + answers
	s.script = func(d *driver, place scratch) standin.Script {
		script := standin.Script{{Marker: mainMarker}}
		for i := range n {
			script = append(script, standin.Conversation{Marker: childMarker(i), Steps: readAndAnswer(d, place, i)})
		}
		return script
	}
	return s
}
