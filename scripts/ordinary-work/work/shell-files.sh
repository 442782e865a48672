# shellcheck shell=bash
# The file commands that an agent types.
mkdir -p src/deep
printf 'b\na\n' > src/deep/a.txt
ln -s deep/a.txt src/link
ln src/deep/a.txt hard
cp -a src copy
mv copy moved
chmod -R go-w moved
chown -R "$(id -u)" moved
install -m 755 hard installed
touch -d yesterday installed
sed -i s/b/c/ installed
tar -czf src.tgz src
tar -xzf src.tgz -C "$(mktemp -d)"
diff <(sort hard) - <<< $'a\nb'
find . -name '*.txt' -execdir true {} + -print0 | xargs -0 grep -q a
truncate -s 1M sparse
dd if=/dev/zero of=zeroes count=1 conv=fsync status=none
test "$(head -c 4 /dev/urandom | wc -c)$(head -c 4 /dev/random | wc -c)" = 44
flock lock sync -f lock
{ ls -lR; stat hard; du -s; df .; realpath src/link; tail -n 1 hard; } > /dev/null
test -r hard
rm -r moved
echo "done"
