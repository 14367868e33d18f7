import assert from 'node:assert/strict'
import { test } from 'node:test'
import { byHeaders, create, fetchPort, output, routingHeaders, startServer } from './helpers.mjs'

test('any port answers, also one that is bound to 127.0.0.1', async (t) => {
  const sandbox = await create(t)
  await startServer(sandbox, '0.0.0.0', 8000)
  await startServer(sandbox, '127.0.0.1', 5173)
  for (const port of [8000, 5173]) {
    const seen = await (await fetchPort(sandbox, port, '/a%2Fb//c?z=1;y&a=%', { headers: { Cookie: 'a=b', Authorization: 'Bearer mine' } })).json()
    assert.equal(seen.path, '/a%2Fb//c?z=1;y&a=%')
    assert.partialDeepStrictEqual(seen.headers, { cookie: 'a=b', authorization: 'Bearer mine', 'x-forwarded-proto': byHeaders ? 'http' : 'https' })
    assert.equal((await fetchPort(sandbox, port, '/')).headers.get('Set-Cookie'), 'visit=first; Path=/')

    const socket = new WebSocket(`${byHeaders ? process.env.E2B_SANDBOX_URL.replace('http', 'ws') : `wss://${sandbox.getHost(port)}`}/socket`, { headers: routingHeaders(sandbox, port) })
    socket.onopen = () => socket.send('hello')
    assert.equal((await new Promise((resolve, reject) => Object.assign(socket, { onmessage: resolve, onerror: reject }))).data, 'hello with no cookie')
  }

  const reader = (await fetchPort(sandbox, 5173, '/stream')).body.pipeThrough(new TextDecoderStream()).getReader()
  assert.equal((await reader.read()).value, 'first\n')
  await sandbox.files.write('/tmp/go-on', '')
  assert.equal((await reader.read()).value, 'second\n')

  const closed = await fetchPort(sandbox, 81, '/')
  assert.deepEqual(await closed.json(), { code: 502, message: 'The sandbox is running but port is not open', port: 81, sandboxId: sandbox.sandboxId })
})

test('a private sandbox needs its traffic token, and can mask the host', async (t) => {
  const sandbox = await create(t, { network: { allowPublicTraffic: false, maskRequestHost: 'localhost:${PORT}' } })
  await startServer(sandbox, '0.0.0.0', 8000)
  const send = (token) => fetchPort(sandbox, 8000, '/who', { headers: { 'E2B-Traffic-Access-Token': token } })
  assert.equal((await fetchPort(sandbox, 8000, '/who')).status, 403)
  assert.equal((await send(sandbox.envdAccessToken)).status, 403)
  const { headers } = await (await send(sandbox.trafficAccessToken)).json()
  assert.equal(headers.host, 'localhost:8000')
  assert.equal(headers['e2b-traffic-access-token'], undefined)
})

test("one sandbox can neither drive nor initialise another's agent", async (t) => {
  const [victim, neighbour] = [await create(t, { envs: { SECRET: 'kept' } }), await create(t)]
  const status = async (path, token, method = 'GET') => (await fetchPort(victim, 49983, path, { method, headers: { 'X-Access-Token': token } })).status
  assert.deepEqual([await status('/envs', ''), await status('/envs', neighbour.envdAccessToken), await status('/envs', victim.envdAccessToken)], [401, 401, 200])
  assert.deepEqual([await status('/init', victim.envdAccessToken, 'POST'), await status('/health', '')], [404, 204])

  const address = await output(victim, 'hostname -i')
  const curl = (from, arguments_) => output(from, `curl -s -m 2 -o /dev/null -w '%{http_code}' -H 'X-Access-Token: ${victim.envdAccessToken}' ${arguments_} || true`)
  await startServer(victim, '0.0.0.0', 8000)
  assert.deepEqual([await curl(victim, `http://${address}:8000/`), await curl(neighbour, `http://${address}:8000/`)], ['200', '000'], 'a sandbox is closed to its neighbours')
  // A template can open it. The victim itself stands for a neighbour then.
  assert.equal(await curl(victim, `http://${address}:49983/envs`), '000')
  assert.equal(await curl(victim, `-d '{"accessToken":"mine"}' http://${address}:28471/init`), '000')
  assert.equal(await curl(neighbour, `http://localhost:49983/envs`), '401')

  // E2B's code interpreter reads the variables in this way.
  assert.match(await output(victim, `curl -s -H 'X-Access-Token: ${victim.envdAccessToken}' http://localhost:49983/envs`), /"SECRET":"kept"/)
  assert.match(await output(victim, `curl -s -H 'X-Access-Token: ${victim.envdAccessToken}' -d {} http://localhost:49983/init`), /404/)
})

test('an agent that is killed comes back with its settings', async (t) => {
  const sandbox = await create(t, { envs: { KEPT: 'yes' } })
  await assert.rejects(sandbox.commands.run('kill -9 $PPID; sleep 100', { user: 'root' }))
  assert.equal(await output(sandbox, 'echo $KEPT'), 'yes')
})
