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
    # Imports point one way: cmd, then ingest and load, q, capi, handle, sub and pub, kafka, table.
    # Each rule names a layer, and the folders beneath it that may not import it.
    depguard:
      rules:
        ingest:
          files:
            - "$all"
            - "!${base-path}/cmd/**"
            - "!${base-path}/ingest/**"
            - "!${base-path}/tests/**"
          deny:
            - pkg: github.com/qkafka/qkafka/ingest
              desc: imports point down the layers, never up
        load:
          files:
            - "$all"
            - "!${base-path}/cmd/**"
            - "!${base-path}/load/**"
            - "!${base-path}/tests/**"
          deny:
            - pkg: github.com/qkafka/qkafka/load
              desc: imports point down the layers, never up
        q:
          files:
            - "$all"
            - "!${base-path}/cmd/**"
            - "!${base-path}/ingest/**"
            - "!${base-path}/tests/**"
          deny:
            - pkg: github.com/qkafka/qkafka/q$
              desc: imports point down the layers, never up
        capi:
          files:
            - "${base-path}/ingest/**"
            - "${base-path}/load/**"
            - "${base-path}/handle/**"
            - "${base-path}/sub/**"
            - "${base-path}/pub/**"
            - "${base-path}/kafka/**"
            - "${base-path}/table/**"
            - "${base-path}/devbroker/**"
          deny:
            - pkg: github.com/qkafka/qkafka/capi
              desc: imports point down the layers, never up
            - pkg: github.com/qkafka/qkafka/cshim
              desc: imports point down the layers, never up
        handle:
          files:
            - "${base-path}/sub/**"
            - "${base-path}/pub/**"
            - "${base-path}/kafka/**"
            - "${base-path}/table/**"
            - "${base-path}/devbroker/**"
          deny:
            - pkg: github.com/qkafka/qkafka/handle
              desc: imports point down the layers, never up
        sub-and-pub:
          files:
            - "${base-path}/kafka/**"
            - "${base-path}/table/**"
            - "${base-path}/devbroker/**"
          deny:
            - pkg: github.com/qkafka/qkafka/sub
              desc: imports point down the layers, never up
            - pkg: github.com/qkafka/qkafka/pub
              desc: imports point down the layers, never up
        kafka:
          files:
            - "${base-path}/table/**"
            - "${base-path}/devbroker/**"
          deny:
            - pkg: github.com/qkafka/qkafka/kafka
              desc: imports point down the layers, never up
        librdkafka:
          files:
            - "$all"
            - "!$test"
            - "!${base-path}/kafka/**"
            - "!${base-path}/tests/**"
          deny:
            - pkg: github.com/confluentinc/confluent-kafka-go
              desc: only kafka/ touches the Kafka client
        franz-go:
          files:
            - "$all"
            - "!$test"
            - "!${base-path}/devbroker/**"
            - "!${base-path}/tests/**"
          deny:
            - pkg: github.com/twmb/franz-go
              desc: the product has one Kafka client
        devbroker:
          files:
            - "$all"
            - "!$test"
            - "!${base-path}/cmd/**"
            - "!${base-path}/tests/**"
          deny:
            - pkg: github.com/qkafka/qkafka/devbroker
              desc: the library carries no broker
        fixtures:
          files:
            - "$all"
            - "!$test"
            - "!${base-path}/tests/**"
          deny:
            - pkg: github.com/qkafka/qkafka/tests
              desc: fixtures are for tests

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
