import assert from 'node:assert/strict'
import { test } from 'node:test'
import { eventually, output, rejects, shared } from './helpers.mjs'

const it = shared({ envs: { A: 'sandbox', B: 'sandbox' } })
const listed = async (pid) => (await it.sandbox.commands.list()).find((process) => process.pid === pid)

test('run returns the output and the exit code', async () => {
  assert.deepEqual({ ...(await it.sandbox.commands.run('echo out; echo err >/dev/stderr')) }, { exitCode: 0, error: undefined, stdout: 'out\n', stderr: 'err\n' })
  await assert.rejects(it.sandbox.commands.run('echo so far; exit 3'), { name: 'CommandExitError', exitCode: 3, error: 'exit status 3', stdout: 'so far\n' })
  await assert.rejects(it.sandbox.commands.run('no-such-program'), { exitCode: 127 })
  await assert.rejects(it.sandbox.commands.run('kill -9 $$'), { exitCode: -1 })
})

test('large output arrives whole and in order', async () => {
  const { stdout } = await it.sandbox.commands.run('seq 1 500000; printf "é日本"')
  assert.equal(stdout, Array.from({ length: 500000 }, (_, i) => `${i + 1}\n`).join('') + 'é日本')
})

test('the user, the directory and the environment', async () => {
  assert.equal(await output(it.sandbox, 'echo $(whoami) $USER $HOME $PWD $A $B', { envs: { B: 'call' } }), 'user user /home/user /home/user sandbox call')
  assert.equal(await output(it.sandbox, 'echo $(whoami) $HOME $PWD', { user: 'root', cwd: '/tmp' }), 'root /root /tmp')
  assert.equal(await output(it.sandbox, 'sudo whoami'), 'root')
  await rejects(it.sandbox.commands.run('true', { user: 'nobody-here' }), 'AuthenticationError', /no user "nobody-here"/)
  await rejects(it.sandbox.commands.run('true', { cwd: '/absent' }), 'InvalidArgumentError', /\/absent does not exist/)
})

test('a login shell keeps the folders in PATH, and shows no trace of how', async () => {
  const envs = { PATH: '/opt/my venv/bin:/usr/bin:/opt/last' }
  const shown = 'echo "<$PATH> $(env | grep -c -i seedbed)"'
  const kept = /<\/opt\/my venv\/bin:\/usr\/local\/bin:\/usr\/bin:[^<]*:\/opt\/last> 0/
  assert.match(await output(it.sandbox, shown, { envs }), kept)
  assert.match(await output(it.sandbox, 'echo $PATH', { envs: { PATH: '/opt/a:/opt/b' } }), /^\/opt\/a:\/opt\/b:\/usr\/local\/bin:/)
  let screen = ''
  const terminal = await it.sandbox.pty.create({ cols: 200, rows: 24, envs, onData: (data) => (screen += Buffer.from(data)) })
  await it.sandbox.pty.sendInput(terminal.pid, new TextEncoder().encode(`true\n${shown}; exit\n`))
  await terminal.wait()
  assert.match(screen, kept)
})

test('output streams while the command runs, and stdin reaches it', async () => {
  const seen = []
  const handle = await it.sandbox.commands.run('while read -r line; do echo "got $line"; done; echo done >&2', {
    background: true, stdin: true, onStdout: (text) => seen.push(text), onStderr: (text) => seen.push(text),
  })
  await it.sandbox.commands.sendStdin(handle.pid, 'one\n')
  await eventually(() => assert.deepEqual(seen, ['got one\n']))
  await handle.sendStdin(new TextEncoder().encode('two\n'))
  await handle.closeStdin()
  assert.equal((await handle.wait()).stdout, 'got one\ngot two\n')
  assert.ok(seen.includes('done\n'))
  await rejects(it.sandbox.commands.sendStdin(handle.pid, 'late'), 'NotFoundError')
  await rejects(it.sandbox.commands.closeStdin(handle.pid), 'NotFoundError')
})

test('streamInput keeps the order', async () => {
  const handle = await it.sandbox.commands.run('cat', { background: true, stdin: true })
  const input = it.sandbox.commands.streamInput(handle.pid)
  const lines = Array.from({ length: 300 }, (_, i) => `${i}\n`)
  await input.send(lines[0])
  await eventually(() => assert.equal(handle.stdout, lines[0]))
  for (const line of lines.slice(1)) await input.send(line)
  await input.close()
  await it.sandbox.commands.closeStdin(handle.pid)
  assert.equal((await handle.wait()).stdout, lines.join(''))
  await rejects(it.sandbox.commands.streamInput(999999).close(), 'NotFoundError')
})

test('a command without stdin reads nothing, and takes nothing', async () => {
  assert.equal(await output(it.sandbox, 'cat; echo end'), 'end')
  const handle = await it.sandbox.commands.run('sleep 100', { background: true })
  await rejects(handle.sendStdin('text'), 'InvalidArgumentError', /without standard input/)
  await handle.kill()
})

test('list, disconnect, connect and kill', async () => {
  const first = await it.sandbox.commands.run('read -r line; echo $line; exec sleep 100', { background: true, stdin: true, cwd: '/tmp', envs: { C: 'd' } })
  await first.disconnect()
  assert.deepEqual(await listed(first.pid), { pid: first.pid, cmd: '/bin/bash', args: ['-l', '-c', 'read -r line; echo $line; exec sleep 100'], cwd: '/tmp', envs: { C: 'd' } })
  const followers = [await it.sandbox.commands.connect(first.pid), await it.sandbox.commands.connect(first.pid)]
  await followers[0].sendStdin('again\n')
  await eventually(() => assert.deepEqual(followers.map((follower) => follower.stdout), ['again\n', 'again\n']))
  assert.equal(await it.sandbox.commands.kill(first.pid), true)
  for (const follower of followers) await assert.rejects(follower.wait(), { exitCode: -1, error: 'signal: killed' })
  assert.equal(await listed(first.pid), undefined)
  assert.equal(await it.sandbox.commands.kill(first.pid), false)
  await assert.rejects((await it.sandbox.commands.connect(first.pid)).wait(), { exitCode: -1 }, 'the exit is remembered')
  await rejects(it.sandbox.commands.connect(999999), 'NotFoundError')
  assert.equal(await it.sandbox.commands.kill(1), false, 'only what the agent has started can be killed')
})

test('the timeout of run kills the command, and that of connect does not', async () => {
  const limited = await it.sandbox.commands.run('sleep 100', { background: true, timeoutMs: 1500 })
  await rejects(limited.wait(), 'TimeoutError')
  await eventually(async () => assert.equal(await listed(limited.pid), undefined))

  const unlimited = await it.sandbox.commands.run('sleep 100', { background: true, timeoutMs: 0 })
  await rejects((await it.sandbox.commands.connect(unlimited.pid, { timeoutMs: 1500 })).wait(), 'TimeoutError')
  assert.equal(await unlimited.kill(), true)
})

test('many commands run at once, and orphans are reaped', async () => {
  const numbers = Array.from({ length: 40 }, (_, i) => String(i))
  assert.deepEqual(await Promise.all(numbers.map((n) => output(it.sandbox, `(sleep 0.1 &) >/dev/null 2>&1; echo ${n}`))), numbers)
  await eventually(async () => assert.doesNotMatch(await output(it.sandbox, 'ps -eo stat,args'), /^Z|sleep 0.1/m))
})

test('git', async () => {
  const { git, files } = it.sandbox
  await git.init('/home/user/repo')
  await git.configureUser('A Developer', 'developer@example.com')
  await files.write('repo/README', 'text')
  await git.add('/home/user/repo')
  await git.commit('/home/user/repo', 'Start')
  assert.equal((await git.status('/home/user/repo')).isClean, true)
})

test('a terminal is created, resized, typed into, connected to and killed', async () => {
  const { pty } = it.sandbox
  let screen = ''
  let second = ''
  const keys = (text) => new TextEncoder().encode(text)
  const terminal = await pty.create({ cols: 80, rows: 24, cwd: '/tmp', envs: { B: 'terminal' }, onData: (data) => (screen += Buffer.from(data)) })
  await pty.sendInput(terminal.pid, keys('echo $(stty size) $TERM $A $B $PWD $(whoami)\n'))
  await eventually(() => assert.match(screen, /24 80 xterm-256color sandbox terminal \/tmp user/))

  await pty.resize(terminal.pid, { cols: 132, rows: 50 })
  await pty.connect(terminal.pid, { onData: (data) => (second += Buffer.from(data)) })
  const input = pty.streamInput(terminal.pid)
  await input.send('stty size; sleep 100\n')
  await eventually(() => assert.match(second, /50 132/))
  await eventually(async () => assert.match(await output(it.sandbox, 'ps -eo stat,args'), /^S\+ +sleep 100/m))
  await input.send('\x03')
  await input.send('echo code $?\n')
  await input.close()
  await eventually(() => assert.match(screen, /code 130/))
  await rejects(it.sandbox.commands.closeStdin(terminal.pid), 'InvalidArgumentError', /terminal/)

  await pty.sendInput(terminal.pid, keys('exit 7\n'))
  await assert.rejects(terminal.wait(), { exitCode: 7 })
  assert.equal(await pty.kill(terminal.pid), false)
  await rejects(pty.resize(terminal.pid, { cols: 1, rows: 1 }), 'NotFoundError')
  await rejects(pty.sendInput(terminal.pid, keys('x')), 'NotFoundError')
  await rejects(pty.connect(999999, { onData() {} }), 'NotFoundError')

  const other = await pty.create({ cols: 80, rows: 24, user: 'root', onData() {} })
  assert.equal(await pty.kill(other.pid), true)
  await assert.rejects(other.wait(), { exitCode: -1 })
})
