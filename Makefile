# Needs Go, gcc and GNU make, on Linux with glibc.

GO      ?= go
CC      := $(if $(filter default,$(origin CC)),gcc,$(CC))
CFLAGS  ?= -O2 -g
WARNINGS = -Wall -Wextra -Werror

# Go marks a c-shared library as static TLS, and librdkafka has more of that than
# dlopen can place, so librdkafka is a file of its own. Its name is ours, so that
# a librdkafka.so.1 already in the host is not taken for it. To use a system
# librdkafka, replace the file with a link to that one.
RDKAFKA        = libqkafka-rdkafka.so
RDKAFKA_MODULE = github.com/confluentinc/confluent-kafka-go/v2
RDKAFKA_VENDOR = $(shell $(GO) mod download $(RDKAFKA_MODULE) && \
	$(GO) list -m -f '{{.Dir}}' $(RDKAFKA_MODULE))/kafka/librdkafka_vendor

Q_FILES  = $(patsubst q/%,build/%,$(wildcard q/*.q))
EXAMPLES = $(patsubst %.c,build/%,$(wildcard examples/*.c))

# The longest comes first.
KAFKA_TESTS  = $(addprefix ./tests/,q kafka alias command c kdb broker)
WARN_OF_NO_Q = command -v "$${Q:-q}" >/dev/null || echo '*** NO q FOUND by $$Q or PATH: EVERY q TEST WAS SKIPPED ***'

# Folders count too, so that deleting a file rebuilds.
GO_FOLDERS = $(filter-out build/ docs/ examples/ licenses/ q/ scripts/ tests/,$(wildcard */))
GO_INPUTS := go.mod Makefile q/embed.go q/kafka_changes.q q/kafka_upsert.q \
	$(shell find $(GO_FOLDERS) \( -name '.*' -o -name testdata -o -name '*_test.go' \) -prune -o -print)

# $(call produce,command) runs a command that writes $$out, then renames that to
# the target, so a second make or a running test never meets half a file. The
# target is dated from the start, so an edit made meanwhile still counts as newer.
produce = mkdir -p $(@D) && tmp=$$(mktemp -d build/.tmp.XXXXXX) && trap 'rm -rf $$tmp' EXIT && \
	out=$$tmp/$(@F) && touch $$tmp/start && $(1) && touch -r $$tmp/start $$out && mv -f $$out $@

.PHONY: all test test-kafka test-cdc soak soak-short lint demo bench bench-matrix install install-q dist clean
.SUFFIXES:

all: build/libqkafka.so build/qkafka.h build/qkafka $(Q_FILES) $(EXAMPLES) build/licenses/NOTICE

# -count=1, since Go's test cache cannot see what a q or C host loads from build/.
test: all
	$(GO) test -race -count=1 ./...
	QKAFKA_FETCHER=librdkafka $(GO) test -race -count=1 ./tests/alias
	@$(WARN_OF_NO_Q)
	@echo 'tests/kafka and tests/cdc were skipped: make test-kafka and make test-cdc run them.'

# These four need Java 17 and Maven. The tests mostly wait, so several run at once.
# TestGuardedListeners tries both fetchers by itself, and a leak shows on any broker.
test-kafka: all
	$(GO) run ./tests/cluster/with sh -ec '\
		$(GO) test -count=1 -parallel 4 $(KAFKA_TESTS) -skip AThousandOpens; \
		QKAFKA_FETCHER=librdkafka $(GO) test -count=1 -parallel 4 ./tests/kafka ./tests/alias -skip GuardedListeners'
	@$(WARN_OF_NO_Q)

# This one also needs PostgreSQL. For another workload: make test-cdc SEED=2
test-cdc: all
	$(GO) run ./tests/cluster/with -cdc sh -ec '\
		$(GO) test -count=1 ./internal/registry ./tests/alias -run Registry; \
		$(GO) test -count=1 -parallel 4 ./tests/cdc $(if $(SEED),-seed $(SEED))'
	@$(WARN_OF_NO_Q)

soak: all
	$(GO) run ./tests/soak $(SOAK)

soak-short: all
	$(GO) run ./tests/soak -short

lint:
	$(GO) vet ./...
	golangci-lint run
	@! gofmt -l . | sed 's/$$/: needs gofmt/' | grep .

demo: all
	examples/demo.sh

bench: all
	$(GO) run ./tests/bench

# Other sizes, partitions and compression, on the built-in broker and then on Kafka.
MATRIX = $(GO) run ./tests/bench -runs 2 -messages 1,1000,2000000 -partitions 1,64 -compression none,lz4 \
	-only '^(consume|schemas|publish|read|read-q|command|csv|load|ingest)/'

bench-matrix: all
	$(MATRIX)
	$(GO) run ./tests/cluster/with $(MATRIX)

PREFIX ?= /usr/local
VERSION = $(lastword $(shell build/qkafka --version))
LIBRARIES = build/libqkafka.so build/$(RDKAFKA)

# Nothing that is installed names its prefix, so the tree can be moved as it is.
install: ROOT = $(DESTDIR)$(PREFIX)
install: all
	install -Dm755 -t "$(ROOT)/bin" build/qkafka
	install -Dm755 -t "$(ROOT)/lib" $(LIBRARIES)
	install -Dm644 -t "$(ROOT)/include" build/qkafka.h
	install -Dm644 -t "$(ROOT)/share/qkafka" $(Q_FILES)
	install -Dm644 -t "$(ROOT)/share/doc/qkafka" README.md CHANGELOG.md LICENSE NOTICE
	for file in $$(find docs examples -type f); do install -Dm644 $$file "$(ROOT)/share/doc/qkafka/$$file" || exit; done
	cp -R build/licenses "$(ROOT)/share/doc/qkafka"
	install -d "$(ROOT)/lib/pkgconfig"
	sed 's/@VERSION@/$(VERSION)/' capi/qkafka.pc.in >"$(ROOT)/lib/pkgconfig/qkafka.pc"

install-q: all
	@test -n "$(QHOME)" || { echo 'install-q: set QHOME to the folder in which q looks for scripts' >&2; exit 1; }
	install -Dm644 -t "$(DESTDIR)$(QHOME)" $(Q_FILES)
	install -Dm755 -t "$(DESTDIR)$(QHOME)" $(LIBRARIES)

dist: NAME = qkafka-$(VERSION)-linux-$(shell $(GO) env GOARCH)
dist: all
	rm -rf build/dist
	$(MAKE) install DESTDIR= PREFIX=build/dist/$(NAME)
	tar -C build/dist --owner=0 --group=0 -czf build/$(NAME).tar.gz $(NAME)
	rm -rf build/dist

clean:
	rm -rf build

# A version script that exports the names with one prefix and hides the rest.
build/link/%.map:
	@$(call produce,echo '{ global: $*_*; local: *; };' >$$out)

# -Bsymbolic keeps its calls to itself away from any other librdkafka in the host.
# kafka/spin.c says why its polls are wrapped.
RDKAFKA_LINK = $(CFLAGS) $(WARNINGS) -fPIC kafka/spin.c -Wl,--wrap=poll \
	-shared -Wl,-soname,$(RDKAFKA),--version-script=$<,-Bsymbolic,-z,defs,-z,noexecstack \
	-Wl,--whole-archive "$(RDKAFKA_VENDOR)/librdkafka_glibc_linux_$(shell $(GO) env GOARCH).a" \
	-Wl,--no-whole-archive -lm -ldl -lpthread -lrt

build/$(RDKAFKA): build/link/rd_kafka.map kafka/spin.c go.mod Makefile
	@echo link $@
	@$(call produce,$(CC) -o $$out $(RDKAFKA_LINK) $(LDFLAGS))

# CGO_LDFLAGS comes before the bundled archive on the link line, which leaves the
# archive nothing to supply. The quotes let the checkout's path hold a space.
LIBRARY_LINK = -Wl,-soname,libqkafka.so,-rpath,$$ORIGIN "-Wl,--version-script=$(CURDIR)/$<"

build/libqkafka.so: private export CGO_LDFLAGS := "$(CURDIR)/build/$(RDKAFKA)" $(CGO_LDFLAGS)
build/libqkafka.so: private export GO_LDFLAGS = -extldflags '$(LIBRARY_LINK)'
build/libqkafka.so: build/link/qk.map $(GO_INPUTS) | build/$(RDKAFKA)
	@echo go build $@
	@$(call produce,$(GO) build -o $$out -buildmode=c-shared -ldflags "$$GO_LDFLAGS" ./capi)

build/qkafka: $(GO_INPUTS)
	@echo go build $@
	@$(call produce,$(GO) build -o $$out ./cmd/qkafka)

build/qkafka.h: capi/qkafka.h
	@$(call produce,cp $< $$out)

build/%.q: q/%.q
	@$(call produce,cp $< $$out)

EXAMPLE_LINK = -Lbuild -lqkafka -Wl,-rpath,'$$ORIGIN/..'

build/examples/%: examples/%.c $(wildcard examples/*.h) build/qkafka.h Makefile | build/libqkafka.so
	@echo compile $@
	@$(call produce,$(CC) $(CFLAGS) $(WARNINGS) -Ibuild -o $$out $< $(EXAMPLE_LINK) $(LDFLAGS))

build/licenses/NOTICE: NOTICE LICENSE $(wildcard licenses/*/*) scripts/copy-licenses.sh build/libqkafka.so build/qkafka
	@GO="$(GO)" scripts/copy-licenses.sh $(@D) "$(RDKAFKA_VENDOR)" ./capi ./cmd/qkafka
	@$(call produce,cp $< $$out)
