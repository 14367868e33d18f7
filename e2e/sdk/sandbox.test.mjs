import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { test } from 'node:test'
import { Sandbox, Template, Volume } from 'e2b'
import { create, eventually, output, rejects, template } from './helpers.mjs'

const secondsLeft = async (sandbox) => ((await sandbox.getInfo()).endAt - Date.now()) / 1000

test('create, getInfo, isRunning, connect and kill', async (t) => {
  const sandbox = await create(t, { metadata: { owner: 'ada' }, envs: { SECRET: 'a b=c\nd' }, timeoutMs: 120_000 })
  assert.match(sandbox.sandboxId, /^[a-z0-9]{42}$/)
  assert.equal(await output(sandbox, 'echo "$SECRET" $E2B_SANDBOX $E2B_SANDBOX_ID $E2B_TEMPLATE_ID'), `a b=c\nd true ${sandbox.sandboxId} ${template}`)
  assert.equal(await sandbox.isRunning(), true)
  assert.partialDeepStrictEqual(await sandbox.getInfo(), {
    sandboxId: sandbox.sandboxId, templateId: template, state: 'running', metadata: { owner: 'ada' }, cpuCount: 2, memoryMB: 1024,
    lifecycle: { onTimeout: 'kill', autoResume: false }, network: { allowPublicTraffic: true },
  })

  const again = await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 1000 })
  assert.equal(await output(again, 'echo same'), 'same')
  assert.ok((await secondsLeft(sandbox)) > 60, 'connect only lengthens the timeout')
  await sandbox.connect({ timeoutMs: 600_000 })
  assert.ok((await secondsLeft(sandbox)) > 500)

  const running = await sandbox.commands.run('sleep 100', { background: true })
  assert.equal(await Sandbox.kill(sandbox.sandboxId), true)
  assert.equal(await sandbox.kill(), false)
  await rejects(running.wait(), 'SandboxNotRunningError')
  // Each of these may reach a replica of the edge that has yet to learn of the kill.
  await eventually(async () => assert.equal(await sandbox.isRunning(), false))
  await eventually(() => rejects(sandbox.commands.run('true'), 'SandboxNotRunningError'))
  await eventually(() => rejects(sandbox.files.read('/etc/passwd'), 'SandboxNotRunningError'))
  for (const call of [() => sandbox.getInfo(), () => sandbox.setTimeout(1000), () => sandbox.pause(), () => sandbox.connect(), () => sandbox.getMetrics()]) {
    await rejects(call(), 'SandboxNotFoundError')
  }
})

test('setTimeout lengthens and shortens a life, which then ends', async (t) => {
  const sandbox = await create(t, { timeoutMs: 25_000 })
  await sandbox.setTimeout(900_000)
  assert.ok((await secondsLeft(sandbox)) > 800)
  await Sandbox.setTimeout(sandbox.sandboxId, 1000)
  await eventually(async () => assert.equal(await sandbox.isRunning(), false))
  await rejects(sandbox.getInfo(), 'SandboxNotFoundError')
})

test('pause keeps memory, processes and files', async (t) => {
  const sandbox = await create(t, { envs: { KEPT: 'yes' } })
  await sandbox.files.write('/tmp/note', 'kept')
  const counter = await sandbox.commands.run('n=0; while read -r line; do n=$((n+1)); echo $n >/tmp/count; done', { background: true, stdin: true, timeoutMs: 0 })
  await counter.sendStdin('one\n')
  await eventually(async () => assert.equal(await sandbox.files.read('/tmp/count'), '1\n'))

  assert.equal(await sandbox.pause(), true)
  assert.equal(await sandbox.betaPause(), false)
  await assert.rejects(counter.wait(), 'its stream must end, and not hang')
  assert.equal((await sandbox.getInfo()).state, 'paused')
  await eventually(async () => assert.equal(await sandbox.isRunning(), false))
  await rejects(sandbox.commands.run('true'), 'SandboxNotRunningError', /paused/)
  assert.deepEqual(await sandbox.getMetrics(), [])
  await rejects(Sandbox.connect(sandbox.sandboxId, { onResume: 'reboot' }), 'SandboxError', /^400: .*without its memory/)

  const resumed = await Sandbox.connect(sandbox.sandboxId)
  await resumed.commands.sendStdin(counter.pid, 'two\n')
  await eventually(async () => assert.equal(await resumed.files.read('/tmp/count'), '2\n'))
  assert.equal(await output(sandbox, 'echo $KEPT $(cat /tmp/note)'), 'yes kept')
  assert.ok(Math.abs((await secondsLeft(sandbox)) - 300) < 60)
  await sandbox.pause()
  assert.equal(await sandbox.kill(), true)
})

test('list filters, orders and pages', async (t) => {
  const run = `${randomUUID()} a/b&c=%d+é`
  const sandboxes = []
  for (const n of ['0', '1', '2']) sandboxes.push(await create(t, { metadata: { 'the run': run, n } }))
  await sandboxes[1].pause()
  const numbers = async (query = {}, options = {}) => {
    const pages = []
    for (const list = Sandbox.list({ ...options, query: { ...query, metadata: { 'the run': run, ...query.metadata } } }); list.hasNext; ) {
      pages.push((await list.nextItems()).map((item) => item.metadata.n).join(''))
    }
    return pages.join('|')
  }
  assert.equal(await numbers({ state: ['paused'] }), '1')
  assert.equal(await numbers(), '210')
  assert.equal(await numbers({}, { limit: 2, order: 'asc' }), '01|2')
  assert.equal(await numbers({ state: ['running', 'paused'] }, { limit: 1 }), '2|1|0')
  assert.equal(await numbers({ state: ['running'] }), '20')
  assert.equal(await numbers({ metadata: { n: '2' }, template }), '2')
  assert.equal(await numbers({ template: 'other' }), '')
  assert.equal(await numbers({ startedAfter: (await sandboxes[1].getInfo()).startedAt }), '21')
  assert.equal(await numbers({}, { apiKey: process.env.OTHER_KEY }), '')
  await sandboxes[0].kill()
  assert.deepEqual(await Promise.all([numbers(), numbers(), numbers()]), ['21', '21', '21'], 'at whichever replica of the edge')
})

test('getMetrics reports the container', async (t) => {
  const sandbox = await create(t)
  await sandbox.commands.run('python3 -c "held = bytearray(b\'x\') * (100 << 20)\nwhile True: pass"', { background: true })
  const busy = await eventually(async () => {
    const latest = (await sandbox.getMetrics()).at(-1)
    assert.ok(latest.cpuUsedPct > 1 && latest.memUsed > 100 << 20, JSON.stringify(latest))
    return latest
  })
  assert.equal(busy.memTotal, 1 << 30)
  assert.ok(busy.cpuCount >= 1 && busy.cpuUsedPct <= 100 && busy.diskUsed > 0 && busy.diskTotal > busy.diskUsed && Math.abs(busy.timestamp - Date.now()) < 60_000)
  assert.deepEqual(await sandbox.getMetrics({ start: new Date(Date.now() + 3_600_000) }), [])
  assert.deepEqual(await sandbox.getMetrics({ end: new Date(1000) }), [])
})

test('an idempotency key gives the same sandbox', async (t) => {
  const idempotencyKey = randomUUID()
  const first = await create(t, { idempotencyKey })
  assert.equal((await Sandbox.create(template, { idempotencyKey })).sandboxId, first.sandboxId)
  await rejects(Sandbox.create(template, { idempotencyKey, timeoutMs: 5000 }), 'SandboxError', /^409/)
})

test('a wrong key, another team and a missing template', async (t) => {
  const { sandboxId } = await create(t)
  await rejects(Sandbox.create(template, { apiKey: 'e2b_' + '0'.repeat(64) }), 'AuthenticationError')
  await rejects(Sandbox.create('absent'), 'SandboxError', /^404: .*"absent" was not found/)
  const stranger = { apiKey: process.env.OTHER_KEY }
  await rejects(Sandbox.create(template, stranger), 'SandboxError', /^404/)
  await rejects(Sandbox.connect(sandboxId, stranger), 'SandboxNotFoundError')
  await rejects(Sandbox.getInfo(sandboxId, stranger), 'SandboxNotFoundError')
  assert.equal(await Sandbox.kill(sandboxId, stranger), false)
  assert.equal((await Sandbox.getInfo(sandboxId)).state, 'running')
})

test('what would not be honoured is refused', async (t) => {
  for (const [options, cause] of [
    [{ network: { denyOut: ['example.com'] } }, /network.denyOut/],
    [{ network: { egressProxy: { address: 'proxy.invalid:1080' } } }, /egressProxy/],
    [{ network: { rules: { 'example.com': [{ transform: { headers: { A: 'b' } } }] } } }, /network.rules/],
    [{ volumeMounts: { '/data': 'data' } }, /volumes/],
    [{ mcp: { fetch: {} } }, /MCP/],
    [{ timeoutMs: 0 }, /timeout/],
  ]) {
    await assert.rejects(Sandbox.create(template, options), { statusCode: 400, message: cause })
  }
  const sandbox = await create(t)
  for (const [call, cause] of [
    [() => sandbox.pause({ mode: 'filesystem' }), /without its memory/],
    [() => sandbox.createSnapshot(), /snapshots/],
    [() => sandbox.listSnapshots().nextItems(), /snapshots/],
    [() => Sandbox.deleteSnapshot('team/name:tag'), /snapshots/],
    [() => sandbox.fork(), /forks/],
    [() => Volume.create('data'), /volumes/],
    [() => Template.build(Template().fromImage('debian'), 'mine'), /does not build/],
  ]) {
    await assert.rejects(call(), { message: new RegExp(`^400: .*${cause.source}`) })
  }
  assert.equal(sandbox.getMcpUrl(), `https://${sandbox.getHost(50005)}/mcp`)
  await rejects(sandbox.getMcpToken(), 'FileNotFoundError')
})
