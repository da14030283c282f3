#!/bin/sh
# Installs the outside programs that some tests drive, where that needs no questions. Tests that lack one skip.
set -eu

missing=
for pair in sysbench:sysbench fio:fio 7zz:7zip chromium:chromium c++:g++; do
    command -v "${pair%%:*}" >/dev/null || missing="$missing ${pair##*:}"
done
if [ -n "$missing" ]; then
    if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
    else
        echo "Some tests will skip without these Debian packages:$missing"
    fi
fi

if ! command -v condor_submit >/dev/null && [ ! -x .venv/condor/bin/condor_submit ]; then
    if command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$PWD/.venv/condor" --channel conda-forge htcondor-utils
    else
        echo "Some tests will skip without HTCondor's client programs: conda-forge's htcondor-utils"
    fi
fi
