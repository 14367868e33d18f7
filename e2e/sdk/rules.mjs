// The calls for network rules and for pausing at a timeout. e2e/network_test.go runs this file, and names the tests' own hosts in the
// variables ALLOWED_HOST, ALLOWED_IP and OTHER_IP.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { create, eventually, fetchPort, output, rejects, startServer } from './helpers.mjs'

const { ALLOWED_HOST, ALLOWED_IP, OTHER_IP } = process.env
const urls = { name: `https://${ALLOWED_HOST}`, address: `http://${ALLOWED_IP}`, other: `http://${OTHER_IP}` }

// assertReaches tries each of the urls once, and expects exactly the named ones to answer. Those get more time, so that a busy machine does
// not look like a rule.
async function assertReaches(sandbox, expected, message) {
  const attempts = Object.entries(urls).map(([name, url]) => `curl -sfk -m ${expected.includes(name) ? 30 : 3} -o /dev/null ${url} && echo ${name} &`)
  const reached = (await output(sandbox, `${attempts.join('\n')}\nwait`)).split('\n').filter(Boolean).sort()
  assert.deepEqual(reached, expected, message)
}

const awaitState = (sandbox, state) => eventually(async () => assert.equal((await sandbox.getInfo()).state, state))

describe('rules', { concurrency: 2 }, () => {
  test('a sandbox without internet access gets each network that updateNetwork sets', async (t) => {
    const sandbox = await create(t, { allowInternetAccess: false })
    await assertReaches(sandbox, [])
    assert.equal((await sandbox.getInfo()).allowInternetAccess, false)
    for (const [network, expected] of [
      [{ denyOut: ['0.0.0.0/0'], allowOut: [ALLOWED_HOST] }, ['name']],
      [{ denyOut: ['203.0.113.0/24'], allowOut: [OTHER_IP] }, ['other']],
      [{}, ['address', 'name', 'other']],
      [{ allowInternetAccess: false }, []],
    ]) {
      await sandbox.updateNetwork(network)
      await assertReaches(sandbox, expected, JSON.stringify(network))
    }
    await rejects(sandbox.updateNetwork({ allowOut: [ALLOWED_HOST] }), 'SandboxError', /^400: .*need 0\.0\.0\.0\/0/)
  })

  test('allowOut and denyOut apply from the create', async (t) => {
    const network = { denyOut: ['0.0.0.0/0'], allowOut: [ALLOWED_IP] }
    const sandbox = await create(t, { network })
    await assertReaches(sandbox, ['address'])
    assert.partialDeepStrictEqual((await sandbox.getInfo()).network, network)
  })

  test('a sandbox that pauses at its timeout stays paused until connect', async (t) => {
    const sandbox = await create(t, { lifecycle: { onTimeout: 'pause' } })
    await sandbox.files.write('/tmp/note', 'kept')
    await sandbox.setTimeout(1000)
    await awaitState(sandbox, 'paused')
    await assert.rejects(sandbox.commands.run('true'))
    await sandbox.connect()
    assert.equal(await sandbox.files.read('/tmp/note'), 'kept')
  })

  test('with autoResume, a command or a request wakes it, unless its owner has paused it', async (t) => {
    const sandbox = await create(t, { lifecycle: { onTimeout: 'pause', autoResume: true } })
    assert.deepEqual((await sandbox.getInfo()).lifecycle, { onTimeout: 'pause', autoResume: true })
    await startServer(sandbox, '0.0.0.0', 8000)
    for (const use of [async () => assert.equal(await output(sandbox, 'echo awake'), 'awake'), async () => assert.equal((await fetchPort(sandbox, 8000, '/')).status, 200)]) {
      await sandbox.setTimeout(1000)
      await awaitState(sandbox, 'paused')
      await use()
      await awaitState(sandbox, 'running')
      assert.ok((await sandbox.getInfo()).endAt - Date.now() > 240_000)
    }
    await sandbox.pause()
    assert.equal((await fetchPort(sandbox, 8000, '/')).status, 502)
    assert.equal((await sandbox.getInfo()).state, 'paused')
  })
})
