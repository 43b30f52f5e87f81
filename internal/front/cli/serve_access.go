package cli

import (
	"encoding/pem"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"rsc.io/qr"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/front/hub"
)

func serveLinkCommand() *cobra.Command {
	var readOnly bool
	cmd := homeCommand("link [NAME]", "Print a link, and a QR code, that logs one browser in", cobra.MaximumNArgs(1),
		func(runtime *tutti.Runtime, name []string) error {
			address, err := runtime.FindHub()
			if err != nil {
				return err
			}
			return printLink(runtime, address, "", strings.Join(name, ""), readOnly)
		})
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "the device may watch, and change nothing")
	return cmd
}

func printLink(runtime *tutti.Runtime, address tutti.HubAddress, label, name string, readOnly bool) error {
	link, err := hub.DevicesOf(runtime).Link(address, name, readOnly)
	if err != nil {
		return err
	}
	if fmt.Println(label + link); !isTerminal(os.Stdout) {
		return nil
	}
	fmt.Printf("Paste it into a browser. It works once, within %.0f minutes; 'tutti serve link' makes another.\n", hub.LinkLife.Minutes())
	if strings.Contains(link, ".localhost:") {
		fmt.Println("For a phone, or a browser that cannot find this name (Safari may not), start the hub with --addr :7878.")
		return nil
	}
	code, err := qr.Encode(link, qr.L)
	if err == nil {
		fmt.Print(drawQR(code))
	}
	return err
}

// drawQR puts two rows in a line, black on white whatever the terminal's colours.
func drawQR(code *qr.Code) string {
	const margin = 4
	var b strings.Builder
	for y := -margin; y < code.Size+margin; y += 2 {
		b.WriteString("\x1b[38;5;16;48;5;231m")
		for x := -margin; x < code.Size+margin; x++ {
			switch top, bottom := code.Black(x, y), code.Black(x, y+1); {
			case top && bottom:
				b.WriteString("█")
			case top:
				b.WriteString("▀")
			case bottom:
				b.WriteString("▄")
			default:
				b.WriteString(" ")
			}
		}
		b.WriteString("\x1b[0m\n")
	}
	return b.String()
}

func serveTokenCommand() *cobra.Command {
	var readOnly bool
	cmd := homeCommand("token [NAME]", "Print the hub's token, or with a name make one that can be revoked", cobra.MaximumNArgs(1),
		func(runtime *tutti.Runtime, name []string) (err error) {
			var token string
			if len(name) > 0 || readOnly {
				token, err = hub.DevicesOf(runtime).Token(strings.Join(name, ""), readOnly)
			} else {
				token, err = runtime.HubToken()
			}
			if err == nil {
				fmt.Println(token)
			}
			return err
		})
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "make a token that may change nothing")
	return cmd
}

func serveDevicesCommand() *cobra.Command {
	var asJSON bool
	cmd := homeCommand("devices", "List the browsers and tokens that may use the hub", cobra.NoArgs, func(runtime *tutti.Runtime, _ []string) error {
		devices, err := hub.DevicesOf(runtime).List()
		if err != nil {
			return err
		}
		return printRecords(devices, asJSON, "no devices; add one with 'tutti serve link'", "ID\tNAME\tMAY\tLAST SEEN", func(d hub.Device) string {
			may, seen := "read, write", "never"
			if d.ReadOnly {
				may = "read"
			}
			if !d.Seen.IsZero() {
				seen = d.Seen.Local().Format(time.DateTime)
			}
			return d.ID + "\t" + oneLine(d.Name) + "\t" + may + "\t" + seen
		})
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one device a line")
	return cmd
}

func serveRevokeCommand() *cobra.Command {
	return homeCommand("revoke ID", "Lock a device out, and end its open requests", cobra.ExactArgs(1), func(runtime *tutti.Runtime, id []string) error {
		return hub.DevicesOf(runtime).Revoke(id[0])
	})
}

func serveCertificateCommand() *cobra.Command {
	return homeCommand("certificate", "Print the running hub's TLS certificate, for another machine to trust", cobra.NoArgs,
		func(runtime *tutti.Runtime, _ []string) error {
			address, err := runtime.FindHub()
			if err != nil {
				return err
			}
			if address.Certificate == nil {
				return tutti.Usagef("the hub listens on loopback, without TLS; start it with --addr :7878")
			}
			return pem.Encode(os.Stdout, &pem.Block{Type: "CERTIFICATE", Bytes: address.Certificate})
		})
}
