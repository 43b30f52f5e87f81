// Command tutti is a multi-agent coding runtime.
package main

import (
	"os"

	"github.com/tutti/tutti/internal/front/cli"
)

func main() {
	paceCollector()
	os.Exit(cli.Main())
}
