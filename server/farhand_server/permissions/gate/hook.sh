#!/bin/sh
# Stands in for each of git's hooks in an agent's commands. It holds them to the review gate, and
# runs the repository's own hook of the same name.
name=${0##*/} here=${0%/*}
common=$(git rev-parse --path-format=absolute --git-common-dir) || exit
own=$(git config --type=path --get-all core.hooksPath | grep -vxF "$here" | tail -n 1)
own=${own:-$common/hooks}/$name

refuse() {
    echo "The review gate: $1" >&2
    exit 1
}
is_none() { case $1 in *[!0]*) return 1 ;; esac; }
is_approved() { grep -qsxF "$common" "$here/../approved/$1-$2"; }
unapproved() {
    [ "$2" = "$(git rev-parse -q --verify HEAD)" ] ||
        refuse "a commit of the tree $1 was not reviewed. Bring its changes in without committing (git merge --squash, or git cherry-pick -n), and call the review tool."
    refuse "two reviewers must first approve the tree $1 against HEAD. Call the review tool with that tree, and commit again once they have."
}

# What has been fetched, or is on a branch already, needs no review.
fetched() {
    cut -f 1 "$(git rev-parse --git-path FETCH_HEAD)" 2>/dev/null | sed 's/^/^/'
}
is_a_pull() {
    [ $# = 3 ] && [ -z "$(fetched | git rev-list -1 --ignore-missing --stdin "$3" --not --remotes)" ] &&
        [ "$(git merge-tree --write-tree "$2" "$3")" = "$1" ]
}
check_commits() {
    new=$(fetched | git rev-list --ignore-missing --stdin --no-commit-header --format='%T %P' \
        "$1" --not --branches --remotes) || exit
    [ -z "$new" ] || echo "$new" | while read -r tree first rest; do
        is_approved "$tree" "$first" || is_a_pull "$tree" $first $rest || unapproved "$tree" "$first"
    done || exit
}
check_update() {
    case $2 in
    refs/stash)
        # A repository's own hook may stash, as lint-staged does.
        is_none "$1" || [ -n "$FARHAND_IN_HOOK" ] || [ "$1" = "$(git rev-parse -q --verify "$2")" ] ||
            refuse "stashing is refused."
        ;;
    refs/heads/*)
        old=$(git rev-parse -q --verify "$2")
        if is_none "$1" || [ "$old" = "$1" ]; then return; fi
        [ -z "$old" ] || git merge-base --is-ancestor "$old" "$1" ||
            refuse "that would rewrite ${2#refs/heads/}. Make a new commit instead. The branch has not moved, but its files may have: look at git status."
        check_commits "$1"
        ;;
    esac
}
check_push() {
    if is_none "$1"; then return; fi
    is_none "$2" || git merge-base --is-ancestor "$2" "$1" 2>/dev/null ||
        refuse "a forced push is refused. Pull first."
    check_commits "$1"
}
run_own() { [ ! -x "$own" ] || FARHAND_IN_HOOK=1 "$own" "$@"; }

case $name in
pre-commit)
    # Its own goes first, as a formatter may change what is to be committed.
    run_own "$@" || exit
    tree=$(git write-tree) || exit
    # With nothing staged, git's own advice is the better one. The branch's update is still held.
    [ "$tree" != "$(git rev-parse -q --verify 'HEAD^{tree}')" ] || exit 0
    head=$(git rev-parse -q --verify HEAD)
    is_approved "$tree" "$head" || unapproved "$tree" "$head"
    ;;
pre-rebase) refuse "rebasing is refused. Merge instead, as git pull --no-rebase does." ;;
pre-push | reference-transaction)
    given=$(cat)
    [ -z "$given" ] || printf '%s\n' "$given" | while read -r _ second third fourth; do
        if [ "$name" = pre-push ]; then
            check_push "$second" "$fourth"
        elif [ "$1" = prepared ]; then
            check_update "$second" "$third"
        fi
    done || exit
    { [ -z "$given" ] || printf '%s\n' "$given"; } | run_own "$@"
    ;;
*) run_own "$@" ;;
esac
