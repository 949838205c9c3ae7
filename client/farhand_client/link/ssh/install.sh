# Finds a Python for installer.py and runs it, in the shell that find.sh left waiting. It travels as
# one line, so every command ends in a semicolon.
#
# fh_run_installer takes the installer's length in bytes, then the installer's own arguments.

fh_lacks=python; fh_python=; fh_uv=;
fh_places=$fh_places:$HOME/.cargo/bin:$(fh_login_path);

fh_consider() {
    [ -z "$fh_python" ] && [ -x "$1" ] || return;
    "$1" -I -c "import sys; sys.exit(sys.version_info < (3, 11))" </dev/null || return;
    fh_lacks=venv;
    [ -n "$fh_uv" ] || "$1" -I -c "import venv, ensurepip" </dev/null || return;
    fh_python=$1;
} >/dev/null 2>&1;

fh_run_installer() {
    for fh_place in $fh_places; do
        [ -z "$fh_uv" ] && [ -x "$fh_place/uv" ] && fh_uv=$fh_place/uv;
    done;
    for fh_place in $fh_places; do
        for fh_minor in "" .13 .12 .11 .14 .15 .16; do
            fh_consider "$fh_place/python3$fh_minor";
        done;
    done;
    if [ -z "$fh_python" ] && [ -n "$fh_uv" ]; then
        fh_consider "$("$fh_uv" python find --no-project ">=3.11" </dev/null)";
    fi;
    [ -n "$fh_python" ] || { echo "farhand:$fh_nonce lacks=$fh_lacks"; return 1; };
    echo "farhand:$fh_nonce send=1";
    "$fh_python" -I -c "import sys; exec(sys.stdin.buffer.read(int(sys.argv.pop(1))))"
        "$@" "$fh_nonce" "$fh_install" "$fh_uv";
};
