// Writes a file and runs commands in a sandbox, with E2B's SDK.
//   npm install e2b@2.62.1
//   node --env-file=.demo/e2b.env example.mjs
import { Sandbox } from 'e2b'

// With neither variable, the SDK would call E2B's own servers.
if (!process.env.E2B_API_URL && !process.env.E2B_DOMAIN) throw new Error('Set E2B_API_URL or E2B_DOMAIN to your edge.')

const sandbox = await Sandbox.create('base', { envs: { GREETING: 'Hello' }, timeoutMs: 60_000 })
try {
  await sandbox.files.write('/tmp/greet.sh', 'echo "$GREETING from $(hostname)"')
  const result = await sandbox.commands.run('sh /tmp/greet.sh')
  console.log(result.stdout.trim())

  await sandbox.commands.run('for i in 1 2 3; do echo "step $i"; done', { onStdout: (text) => process.stdout.write(text) })
  console.log(`A server on its port 3000 would be at ${sandbox.getHost(3000)}`)
} finally {
  await sandbox.kill()
}
