# Runs the far machine's `farhand bridge`. Arguments: the nonce, the least version, the dial.
#
# This travels as one line in single quotes through bash, zsh, fish or tcsh. So every command ends
# in a semicolon, and none holds a single quote, a backslash or an exclamation mark. The prefix
# keeps these variables apart from the environment, which the engine inherits.

fh_nonce=$1; fh_dial=$3;
fh_install=${FARHAND_HOME:-$HOME/.farhand}/install;
case $fh_install in "~"/*) fh_install=$HOME${fh_install#?};; esac;
fh_data=${XDG_DATA_HOME:-$HOME/.local/share};
fh_places=$PATH:$HOME/.local/bin:$HOME/bin:$PIPX_BIN_DIR:$UV_TOOL_BIN_DIR:$XDG_BIN_HOME;
fh_places=$fh_places:$fh_data/uv/tools/farhand/bin:$fh_data/pipx/venvs/farhand/bin;
fh_places=$fh_places:$HOME/.local/pipx/venvs/farhand/bin:/opt/homebrew/bin;
fh_places=$fh_places:/home/linuxbrew/.linuxbrew/bin:/usr/local/bin:$fh_install/current/bin;
set -f; IFS=:;

# tcsh takes -l only as its sole option.
fh_login_path() {
    { "$SHELL" -l -i -c "echo; env" </dev/null || echo "echo; env" | "$SHELL" -l; } 2>/dev/null |
        sed -n "/^PATH=/{s///p;q;}";
};

# A bridge that has served ends with 0 or by a signal. Any other is too old, or broken.
fh_try() {
    for fh_place in $2; do
        [ -f "$fh_place/farhand" ] && [ -x "$fh_place/farhand" ] || continue;
        "$fh_place/farhand" bridge "$fh_nonce" "least=$1" "dial=$fh_dial" && exit;
        [ $? -lt 128 ] || exit 1;
    done;
};

fh_find() {
    fh_try "$1" "$fh_places";
    fh_try "$1" "$(fh_login_path)";
    echo "farhand:$fh_nonce waiting=1";
};

fh_find "$2";
while IFS= read -r fh_line; do
    [ -z "$fh_line" ] || { eval "$fh_line"; exit; };
done
