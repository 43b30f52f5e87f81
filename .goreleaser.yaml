# goreleaser release --snapshot --clean writes archives and packages to dist/.
# .ci/install tries them.
version: 2
project_name: tutti

before:
  hooks:
    - rm -rf packaging/out
    - go run ./packaging packaging/out

builds:
  - main: ./cmd/tutti
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/tutti/tutti/internal/front/cli.release=v{{.Version}}"]

snapshot:
  # A later build's package is an upgrade. GoReleaser knows no commit in a repository with no remote.
  version_template: '{{incpatch .Version}}-dev.{{.Timestamp}}{{if ne .ShortCommit "none"}}.g{{.ShortCommit}}{{end}}'

archives:
  - wrap_in_directory: true
    format_overrides: [{goos: windows, formats: [zip]}]
    files:
      - README.md
      - CHANGELOG.md
      - docs
      - examples
      - {src: packaging/out, dst: .}

nfpms:
  - formats: [deb]
    file_name_template: "{{.ConventionalFileName}}"
    maintainer: '{{envOrDefault "TUTTI_MAINTAINER" "tutti"}}'
    section: devel
    description: |-
      multi-agent coding runtime
      A lead agent works on a repository with background sub-agents and shell
      jobs, from a terminal, a browser, an editor or a script.
    dependencies: ["git (>= 1:2.30)", ca-certificates]
    contents:
      - {src: packaging/out/man, dst: /usr/share/man, type: tree}
      - {src: packaging/out/completions/tutti.bash, dst: /usr/share/bash-completion/completions/tutti}
      - {src: packaging/out/completions/_tutti, dst: /usr/share/zsh/vendor-completions/_tutti}
      - {src: packaging/out/completions/tutti.fish, dst: /usr/share/fish/vendor_completions.d/tutti.fish}
      # Slim systems delete all else under /usr/share/doc.
      - {src: packaging/out/THIRD-PARTY-NOTICES.txt, dst: /usr/share/doc/tutti/copyright}
      - {src: README.md, dst: /usr/share/doc/tutti/README.md}
      - {src: CHANGELOG.md, dst: /usr/share/doc/tutti/CHANGELOG.md}
      - {src: docs, dst: /usr/share/doc/tutti/docs, type: tree}
      - {src: examples, dst: /usr/share/doc/tutti/examples, type: tree}

changelog: {disable: true}
release: {disable: true}
