# shellcheck shell=sh disable=SC2034,SC2154 # $root and $bin are the caller's
# Sourced by run and test: `prepare LOCK` installs, and sets $bin to the environment's programs.
# Desktop clients give a bare PATH, so this calls no program but Python and uv.

prepare() {
    (install_lock "$1") </dev/null >&2 # standard input and output belong to the MCP client
    unset PYTHONDONTWRITEBYTECODE # uv leaves compiling to each module's first import
    bin=$root/.venv/bin
    [ -d "$bin" ] || bin=$root/.venv/Scripts
}

install_lock() {
    lock=$1
    usual=${HOME:-}/.local/bin:${HOME:-}/.cargo/bin:/opt/homebrew/bin:/usr/local/bin
    export PATH="${PATH:+$PATH:}$usual"
    if [ -f "$root/.venv/pyvenv.cfg" ]; then
        exec_first_below 99 "$root/.venv/bin/python" "$root/.venv/Scripts/python.exe"
    fi
    exec_first_below 99 "${PYTHON:-}"
    # A later Python comes last, since some packages have no wheels for it.
    exec_first_below 15 python3 python python3.14 python3.13 python3.12 python3.11
    if command -v uv >/dev/null; then
        exec uv run --no-project --isolated --python '>=3.11,<3.15' \
            python -I "$root/scripts/install.py" "$lock"
    fi
    exec_first_below 99 python3 python
    echo "Searchwell needs uv, or Python 3.11 or newer. Install one, or set PYTHON to its path."
    exit 1
}

# exec_first_below MINOR PYTHON...: hands over to the first that is from 3.11 to below 3.MINOR.
exec_first_below() {
    fits="import sys; sys.exit(not (3, 11) <= sys.version_info < (3, $1))"
    shift
    for python; do
        if "$python" -I -S -c "$fits" 2>/dev/null; then
            exec "$python" -I "$root/scripts/install.py" "$lock"
        fi
    done
}
