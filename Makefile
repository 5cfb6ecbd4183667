# A short front to CMake. Each target first installs the packages that it lacks.
PREFIX ?= /usr/local
CONFIGURE = cmake -G Ninja --log-level=WARNING -DTICKWIRE_LTO=ON -S .
# A test spends much of its time waiting, so two share each core.
JOBS ?= $(shell echo $$((2 * $$(nproc))))
CTEST = ctest --output-on-failure --no-tests=error -j $(JOBS)
FOR_CHECKS = -DTICKWIRE_TESTS=ON -DCMAKE_BUILD_TYPE=Check

.PHONY: build run build-tests test build-sanitizers sanitize lint bench soak install package clean

build:
	@scripts/setup.sh build
	@$(CONFIGURE) -B build >/dev/null
	@cmake --build build --target installed examples/all

# The console's web page. It alone needs npm.
.PHONY: page console
page:
	@scripts/setup.sh page
	@scripts/page.sh build/console

# make console [LISTEN=127.0.0.1:9480]
console: build page
	@PYTHONPATH=build/python python3 -B examples/desk.py build/tickwire $(LISTEN)

# make run [TRANSPORT=shm|tcp|rdma] [TICKS=file] [INSTRUMENTS=file] [REPORT=file.html] [ARGS='more options']
run: build
	@scripts/run.sh

# Adds the simulated card, for `tickwire run --trigger rtl`.
.PHONY: hardware
hardware:
	@scripts/setup.sh build hardware
	@$(CONFIGURE) -B build -DTICKWIRE_HARDWARE=ON >/dev/null
	@cmake --build build --target installed

build-tests: page
	@scripts/setup.sh build bypass hardware test
	@$(CONFIGURE) -B build -DTICKWIRE_HARDWARE=ON -DTICKWIRE_TESTS=ON -DTICKWIRE_WERROR=ON >/dev/null
	@cmake --build build

test: build-tests
	@scripts/setup.sh lab bench
	$(CTEST) --test-dir build

build-sanitizers:
	@scripts/setup.sh build test
	@$(CONFIGURE) -B build/asan $(FOR_CHECKS) -DTICKWIRE_SANITIZE=address,undefined >/dev/null
	@cmake --build build/asan --target unit_tests
	@$(CONFIGURE) -B build/tsan $(FOR_CHECKS) -DTICKWIRE_SANITIZE=thread >/dev/null
	@cmake --build build/tsan --target threads_tests

sanitize: build-sanitizers
	$(CTEST) --test-dir build/asan -L unit
	$(CTEST) --test-dir build/tsan -L threads

.PHONY: build-fuzzers fuzz fuzz-check
build-fuzzers:
	@scripts/setup.sh build test fuzz
	@scripts/fuzz.sh build

# make fuzz [SECONDS=300] [TARGETS='fix journal ...']
SECONDS = 300
fuzz: build-fuzzers
	@scripts/fuzz.sh run "$(SECONDS)" $(TARGETS)

fuzz-check: build-fuzzers
	@scripts/fuzz.sh check $(TARGETS)

.PHONY: build-arm test-arm
# The 64-bit Arm build. Its tests run under qemu-user, and some of them talk to the native build.
build-arm:
	@scripts/setup.sh build test arm
	@scripts/arm-sysroot.sh build/arm/sysroot
	@$(CONFIGURE) -B build/arm --toolchain cmake/aarch64.cmake -DTICKWIRE_LTO=OFF $(FOR_CHECKS) \
		-DTICKWIRE_WERROR=ON --no-warn-unused-cli >/dev/null
	@cmake --build build/arm --target tickwire tickwire_shared unit_tests

test-arm: build build-arm
	$(CTEST) --test-dir build/arm -L 'unit|arm'

.PHONY: build-old test-old
# The build with gcc 8, glibc 2.28 and Python 3.6, as on RHEL 8.
build-old:
	@scripts/setup.sh build
	@scripts/old-toolchain.sh build/old

# It trades, and reads a simulated fabric through the old libraries. The script has said so if it built nothing.
test-old: build-old
	@scripts/setup.sh test
	@[ ! -d build/old/build ] || TICKWIRE_BUILD=$(CURDIR)/build/old/build /usr/bin/python3 -B -m pytest -q -rs \
		-p no:cacheprovider tests/system/test_run.py tests/system/test_fabric_growth.py -k 'generated or opensm'

# Writes this version's folder in tests/golden, unless it exists.
.PHONY: golden
golden:
	@scripts/setup.sh build test
	@$(CONFIGURE) -B build -DTICKWIRE_TESTS=ON >/dev/null
	@cmake --build build --target golden_programs
	@PYTHONPATH=tests/system /usr/bin/python3 -B tests/golden/write.py

lint:
	@scripts/setup.sh build bypass hardware test lint
	@$(CONFIGURE) -B build/lint -DTICKWIRE_HARDWARE=ON -DTICKWIRE_TESTS=ON -DTICKWIRE_LTO=OFF >/dev/null
	COMPILE_COMMANDS=build/lint scripts/lint.sh

# make bench [ROWS='ring ucx ...'] [TICKS=file] [INSTRUMENTS=file] [ARGS=--quick]
bench:
	@scripts/setup.sh build bypass test lab bench peers
	@$(CONFIGURE) -B build -DTICKWIRE_TESTS=ON >/dev/null
	@cmake --build build --target tickwire tickwire_shared net_modules fix_speed bus_measure_commit rdma_count_instructions rdma_in_order
	@python3 -B -m bench.peers $(ARGS) $(ROWS)

# make soak [MINUTES=20]
soak:
	@scripts/setup.sh build test
	@$(CONFIGURE) -B build -DTICKWIRE_TESTS=ON >/dev/null
	@cmake --build build --target soak_programs
	@PYTHONPATH=tests:tests/system /usr/bin/python3 -B -m soak $(or $(MINUTES),20)

# make install [PREFIX=/usr/local] [DESTDIR=staging]
install:
	@scripts/install.sh "$(PREFIX)"

# make package [FORMAT=deb|rpm]
FORMAT ?= $(if $(wildcard /etc/debian_version),deb,rpm)
package: build page
	@scripts/setup.sh package
	@package/$(FORMAT).sh build build

clean:
	rm -rf build
