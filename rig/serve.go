package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"

	"github.com/tutti/tutti/rig/standin"
)

func serve(ctx context.Context, args []string) error {
	flags := flag.NewFlagSet("rig serve", flag.ExitOnError)
	scriptPath := flags.String("script", "", "script `file` (required)")
	addr := flags.String("addr", "127.0.0.1:0", "`address` to listen on")
	logPath := flags.String("log", "", "`file` for one JSON line per request (default: standard output)")
	bodies := flags.Bool("bodies", false, "log request bodies too")
	_ = flags.Parse(args) // it exits on an error
	if *scriptPath == "" {
		return errors.New("serve needs --script")
	}
	data, err := os.ReadFile(*scriptPath)
	if err != nil {
		return err
	}
	script, err := standin.ParseScript(data)
	if err != nil {
		return fmt.Errorf("%s: %w", *scriptPath, err)
	}
	var out io.Writer = os.Stdout
	if *logPath != "" {
		file, err := os.Create(*logPath)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		out = file
	}
	listener, err := net.Listen("tcp", *addr)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())

	log := standin.NewLog(out, *bodies)
	server := &http.Server{
		Handler:     standin.New(script, log.Add),
		BaseContext: func(net.Listener) context.Context { return ctx }, // a signal ends delays and stalls
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	standin.Stop(server)
	counts, logErr := log.Close()
	fmt.Fprintln(os.Stderr, "requests:", counts)
	return errors.Join(err, logErr)
}
