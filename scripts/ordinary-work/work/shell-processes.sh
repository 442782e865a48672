# shellcheck shell=bash
# The commands with which an agent looks around and runs jobs.
sleep 5 &
pgrep sleep > /dev/null
kill $!
wait $! || test $? = 143
timeout 0.02 sleep 5 || test $? = 124
sh -c 'sleep 0.01 & wait'
nice nohup setsid -w true
ionice -c 3 true
taskset -c "$(taskset -cp $$ | sed 's/.* //')" true
script -qec 'stty rows 40 && echo typed > /dev/tty' /dev/null | grep typed > /dev/null
{ ps aux; free; uptime; id -gn; whoami; uname -a; nproc; date; hostname; ulimit -a; times; } > /dev/null
grep -q processor /proc/cpuinfo
echo "done"
