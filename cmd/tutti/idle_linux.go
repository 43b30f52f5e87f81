package main

import _ "unsafe" // for linkname

// From the moment that it is linked in, the NATS server wakes the process each
// second to read this file, for monitoring that tutti does not serve. It has no
// switch for that, but stops once a read fails.
//
//go:linkname natsStatFile github.com/nats-io/nats-server/v2/server/pse.procStatFile
var natsStatFile string

// Only the length changes, so that a read at the same moment is sound.
//
//go:norace
func init() { natsStatFile = natsStatFile[:0] }
