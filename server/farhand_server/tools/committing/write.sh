# Commits $given/commit on top of $base, from an index of its own. Then puts $given/staged in the
# real index, which would otherwise show the commit as undone.
cd "$top" || exit
if [ "$(git rev-parse -q --verify HEAD)" != "$base" ]; then
    echo "HEAD has just moved. Try again."
    exit 1
fi
index=$(git rev-parse --git-path index) && folder=$(git rev-parse --absolute-git-dir) || exit
if [ -e "$index.lock" ]; then
    echo "Another git is at work: $index.lock exists."
    exit 1
fi
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT

put() (
    cd "$given/$1" || exit
    export GIT_DIR=$folder GIT_WORK_TREE=$given/$1
    git -c core.fsmonitor=false update-index --force-remove -z --stdin <"$given/$1.gone" &&
        git -c core.fsmonitor=false update-index --add --replace -z --stdin <"$given/$1.kept"
)
(
    export GIT_INDEX_FILE=$work/index
    if [ -n "$base" ]; then
        # The copy knows which files are unchanged, so that git need not read them all.
        [ ! -e "$index" ] || cp -p "$index" "$work/index" || exit
        git read-tree --reset "$base" || exit
    fi
    put commit && git write-tree >"$work/planned" && git commit -q -F "$given/message"
) || exit

put staged || echo 'The index could not be updated. "git reset -- FILES" will do that.'
planned=$(cat "$work/planned")
if [ "$(git rev-parse 'HEAD^{tree}')" != "$planned" ]; then
    echo "A hook changed what was committed, so the commit may hold others' edits to:"
    git diff-tree -r --name-only "$planned" HEAD
    git read-tree -m -i "$planned" HEAD
fi
git update-index -q --refresh >/dev/null
printf %s "$mark"
git show --no-color --no-ext-diff --no-show-signature --stat=100 --stat-count=50 --format='%h %s'
