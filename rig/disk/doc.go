// Package disk gives a test a disk of its own to fill. It needs Linux.
package disk
