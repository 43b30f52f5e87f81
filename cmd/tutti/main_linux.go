package main

import _ "github.com/tutti/tutti/cmd/tutti/prefault" // for its init
