//go:build !race

package turn_test

const defaultSeeds = 10_000
