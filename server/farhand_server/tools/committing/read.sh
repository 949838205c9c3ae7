# Prints $mark, and then a tar of the files in $given/paths as HEAD and the index have them.
cd "$top" || exit
for state in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply; do
    if [ -e "$(git rev-parse --git-path $state)" ]; then
        echo "A merge, rebase, revert or cherry-pick is under way. Finish it with git."
        exit 1
    fi
done
index=$(git rev-parse --git-path index) || exit
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
mkdir "$work/out"
git rev-parse -q --verify HEAD >"$work/out/base"
git check-ignore -z --stdin <"$given/paths" >"$work/out/ignored"
git check-attr -z --stdin text eol <"$given/paths" >"$work/out/attributes" || exit
git config --type=bool-or-str core.autocrlf >"$work/out/autocrlf"
git ls-files -z --unmerged >"$work/out/unmerged" || exit

# A path that the index lacks fails quietly with 1. Anything worse is 128.
copy() {
    git checkout-index -q --prefix="$work/out/$1/" -z --stdin <"$given/paths" || [ $? = 1 ]
}
copy staged || exit
if [ -s "$work/out/base" ]; then
    export GIT_INDEX_FILE=$work/index
    git read-tree "$(cat "$work/out/base")" && copy head || exit
fi
printf %s "$mark"
COPYFILE_DISABLE=1 TAR_OPTIONS= tar -cf - -C "$work/out" . 2>/dev/null
