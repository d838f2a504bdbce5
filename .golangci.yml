version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usetesting
  exclusions:
    presets:
      - std-error-handling
  settings:
    revive:
      rules:
        - name: context-as-argument
        - name: error-return
        - name: exported
          arguments: [disable-stuttering-check]
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
    # The layers of docs/architecture.md, lowest first. Each rule denies all of the
    # project but what it allows. A package's path is written once, at its first use.
    depguard:
      rules:
        table:
          list-mode: lax
          files: ["${base-path}/table/**", "!$test"]
          deny: &project [{pkg: github.com/qkafka/qkafka, desc: "imports point down the layers, and those above handle use only handle"}]
          allow: [&table github.com/qkafka/qkafka/table]
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**", "!$test"]
          deny: *project
          allow: [*table, github.com/qkafka/qkafka/format/json,
            &internal github.com/qkafka/qkafka/internal]
        format:
          list-mode: lax
          files: ["${base-path}/format/**", "!$test"]
          deny: *project
          allow: [*table, *internal, &format github.com/qkafka/qkafka/format]
        decode:
          list-mode: lax
          files: ["${base-path}/decode/**", "!$test"]
          deny: *project
          allow: [*table, *internal, *format,
            &decode github.com/qkafka/qkafka/decode]
        kafka:
          list-mode: lax
          files: ["${base-path}/kafka/**", "!$test"]
          deny: *project
          allow: [*table, *internal, *format, *decode,
            &kafka github.com/qkafka/qkafka/kafka]
        sub-read-pub:
          list-mode: lax
          files: ["${base-path}/{sub,read,pub}/**", "!$test"]
          deny: *project
          allow: [*table, *internal, *format, *decode, *kafka]
        handle:
          list-mode: lax
          files: ["${base-path}/handle/**", "!$test"]
          deny: *project
          allow: [*table, *internal, *format, *decode, *kafka,
            &sub github.com/qkafka/qkafka/sub,
            &read github.com/qkafka/qkafka/read,
            &pub github.com/qkafka/qkafka/pub]
        hosts:
          list-mode: lax
          files: ["${base-path}/{q,cshim,capi}/**", "!$test"]
          deny: *project
          allow: [*table, *internal, *format,
            &handle github.com/qkafka/qkafka/handle,
            &capi github.com/qkafka/qkafka/capi,
            &cshim github.com/qkafka/qkafka/cshim]
        ingest-load:
          list-mode: lax
          files: ["${base-path}/{ingest,load}/**", "!$test"]
          deny: *project
          allow: [*table, *internal, *format, *handle,
            &q github.com/qkafka/qkafka/q$,
            &ingest github.com/qkafka/qkafka/ingest,
            &load github.com/qkafka/qkafka/load]
        cmd:
          list-mode: lax
          files: ["${base-path}/cmd/**", "!$test"]
          deny: *project
          allow: [*table, *internal, *format, *handle, *ingest, *load]
        confluent:
          files: [$all, "!$test", "!${base-path}/{kafka,tests}/**"]
          deny: [{pkg: github.com/confluentinc/confluent-kafka-go, desc: only kafka/ touches a Kafka client}]
        franz-go:
          files: [$all, "!$test", "!${base-path}/{kafka,internal/devbroker,tests}/**"]
          deny: [{pkg: github.com/twmb/franz-go, desc: only kafka/ and the development broker use it}]
        devbroker:
          files: [$all, "!$test", "!${base-path}/{cmd,tests}/**"]
          deny: [{pkg: github.com/qkafka/qkafka/internal/devbroker, desc: the library carries no broker}]
        parquet:
          files: [$all, "!$test", "!${base-path}/{cmd,ingest,format/parquet,tests}/**"]
          deny:
            - {pkg: github.com/parquet-go, desc: the library carries no Parquet writer}
            - {pkg: github.com/qkafka/qkafka/format/parquet, desc: the library carries no Parquet writer}
        json:
          deny: [{pkg: encoding/json, desc: use github.com/goccy/go-json}]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
