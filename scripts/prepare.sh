# Sourced by run and test: `prepare LOCK` installs, and sets $bin to the environment's programs.
prepare() {
    for python in "${PYTHON:-python3}" python python3.14 python3.13 python3.12 python3.11 ""; do
        if [ -z "$python" ]; then
            echo "Searchwell needs Python 3.11 or newer. Install it, or set PYTHON to its path." >&2
            exit 1
        fi
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    "$python" "$root/scripts/install.py" "$1"
    bin=$root/.venv/bin
    [ -d "$bin" ] || bin=$root/.venv/Scripts
}
