// A development server and its build.
const assert = require("assert"), fs = require("fs"), http = require("http"), os = require("os");
const { once } = require("events");

async function main() {
  fs.mkdirSync("src/deep", { recursive: true });
  await fs.promises.writeFile("src/a.js", "console.log(6 * 7)");
  const watcher = fs.watch("src"), changed = once(watcher, "change");
  fs.cpSync("src/a.js", "src/b.js", { preserveTimestamps: true });
  await changed;
  watcher.close();
  assert.equal(require("child_process").execSync("node src/b.js"), "42\n");
  fs.rmSync("src", { recursive: true });
  await once(new (require("worker_threads").Worker)("1", { eval: true }), "exit");
  const server = http.createServer((_, answer) => answer.end("page")).listen(0, "localhost");
  await once(server, "listening");
  const [answer] = await once(http.get({ host: "localhost", port: server.address().port, agent: false }), "response");
  assert.equal((await once(answer, "data"))[0], "page");
  server.close();
  assert(os.cpus().length && os.totalmem() && os.uptime() && os.userInfo().username && os.networkInterfaces().lo);
  assert(process.memoryUsage().rss && require("crypto").randomUUID());
  console.log("done");
}

main();
