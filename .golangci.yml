version: "2"
run:
  build-tags: [oracle]
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, misspell, nilerr, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
    depguard:
      # Imports point down the diagram in docs/architecture.md.
      rules:
        front-ends-use-the-public-api:
          files: ["**/internal/front/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/tutti/tutti/internal/chat
            - github.com/tutti/tutti/internal/view
            - github.com/tutti/tutti/internal/front
          deny:
            - pkg: github.com/tutti/tutti/internal/
              desc: a front end goes through package tutti
        nothing-below-imports-upwards:
          files: ["**/internal/**", "!**/internal/front/**", "!**/internal/host/**", "!$test"]
          deny:
            - pkg: github.com/tutti/tutti$
              desc: only front ends use the public package
            - pkg: github.com/tutti/tutti/internal/front
              desc: nothing depends on a front end
            - pkg: github.com/tutti/tutti/internal/engine
              desc: declare an interface, and let package tutti wire it
            - pkg: github.com/tutti/tutti/rig
              desc: the rig is for tests and benchmarks
        the-engine-knows-no-protocol-or-tool:
          files: ["**/internal/engine/**", "!$test"]
          deny:
            - pkg: github.com/tutti/tutti/internal/model/
              desc: use the model interface
            - pkg: github.com/tutti/tutti/internal/tool/
              desc: use the Host
        the-state-machine-is-pure:
          files: ["**/internal/turn/**", "**/internal/chat/**", "!$test"]
          deny:
            - {pkg: os, desc: no I/O}
            - {pkg: net, desc: no I/O}
            - {pkg: sync, desc: no goroutines}
            - {pkg: context, desc: no goroutines}
            - {pkg: math/rand, desc: a step is repeatable}
            - {pkg: github.com/tutti/tutti/internal/store, desc: no I/O}
            - {pkg: github.com/tutti/tutti/internal/model, desc: no I/O}
            - {pkg: github.com/tutti/tutti/internal/tool, desc: no I/O}
formatters:
  enable: [gofmt]
