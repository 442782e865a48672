# shellcheck shell=bash
# A day with a repository.
git config --global user.name Someone
git config --global user.email someone@example.invalid
git init -q -b main project
cd project || exit
echo one > a.txt
ln -s a.txt link
git add .
git commit -qm One
git switch -qc topic
echo two >> a.txt
git stash -q
git stash pop -q
git commit -qam Two
git rebase -q main
git gc -q
git clone -q "file://$PWD" ../clone
git -C ../clone grep -q two
echo "done"
