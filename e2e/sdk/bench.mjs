// The benchmarks Edge and Rules start this program, and send it one line for each call of the SDK to time. The answer is a line with the
// milliseconds that the call took, and the sandbox's ID and access token.
import { strictEqual } from 'node:assert'
import { createReadStream, createWriteStream, statSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { Readable } from 'node:stream'
import { pipeline } from 'node:stream/promises'
import { Sandbox } from 'e2b'

let sandbox
const calls = {
  async create(template, options) {
    sandbox = await Sandbox.create(template, { timeoutMs: 3_600_000, ...options })
    await calls.command()
  },
  createOffline: (template) => calls.create(template, { allowInternetAccess: false }),
  allowOnly: (host) => sandbox.updateNetwork({ denyOut: ['0.0.0.0/0'], allowOut: [host] }),
  command: async () => strictEqual((await sandbox.commands.run('echo ok')).stdout, 'ok\n'),
  start: async (program) => (await sandbox.commands.run(program, { background: true, timeoutMs: 0 })).disconnect(),
  write: (local, remote) => sandbox.files.write(remote, Readable.toWeb(createReadStream(local, { highWaterMark: 1 << 20 })), { requestTimeoutMs: 0 }),
  async read(remote, local, size) {
    await pipeline(await sandbox.files.read(remote, { format: 'stream', requestTimeoutMs: 0 }), createWriteStream(local, { highWaterMark: 1 << 20 }))
    strictEqual(statSync(local).size, Number(size))
  },
  kill: () => sandbox.kill(),
}

for await (const line of createInterface(process.stdin)) {
  const [name, ...parameters] = line.split('\t')
  const began = performance.now()
  await calls[name](...parameters)
  console.log(performance.now() - began, sandbox.sandboxId, sandbox.envdAccessToken)
}
