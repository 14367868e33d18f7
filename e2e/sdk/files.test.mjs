import assert from 'node:assert/strict'
import { createHash, randomBytes } from 'node:crypto'
import { test } from 'node:test'
import { byHeaders, eventually, output, rejects, routingHeaders, shared } from './helpers.mjs'

const it = shared()
const sha256 = (data) => createHash('sha256').update(data).digest('hex')

test('write and read, in every form', async () => {
  const { files } = it.sandbox
  const data = new Uint8Array(randomBytes(3 << 20))
  const forms = { bytes: [data.buffer], blob: [new Blob([data])], stream: [new Blob([data]).stream()], gzip: [data.buffer, { gzip: true }], raw: [data.buffer, { useOctetStream: true }] }
  for (const [name, [content, options]] of Object.entries(forms)) {
    assert.partialDeepStrictEqual(await files.write(`new/dirs/${name}`, content, options), { name, type: 'file', path: `/home/user/new/dirs/${name}` })
    assert.equal(await output(it.sandbox, `sha256sum <new/dirs/${name}`), `${sha256(data)}  -`, name)
  }
  assert.equal(sha256(await files.read('~/new/dirs/blob', { format: 'bytes' })), sha256(data))
  assert.equal(sha256(await files.read('new/dirs/blob', { format: 'bytes', gzip: true })), sha256(data))
  assert.equal(sha256(await (await files.read('new/dirs/blob', { format: 'blob' })).bytes()), sha256(data))
  assert.equal(sha256(await new Response(await files.read('new/dirs/blob', { format: 'stream' })).bytes()), sha256(data))
  assert.equal(await output(it.sandbox, 'stat -c %U new new/dirs new/dirs/blob | sort -u'), 'user')

  await files.write('new/dirs/blob', 'shorter é')
  assert.equal(await files.read('new/dirs/blob'), 'shorter é')
  await files.write('empty', '')
  assert.equal(await files.read('empty'), '')
  assert.match(await files.read('/proc/version'), /^Linux/)
  assert.equal((await files.write('mine', 'text', { user: 'root' })).path, '/root/mine')
})

test('several files at once keep their paths', async () => {
  const paths = ['/tmp/many/a b/é "quoted".txt', 'relative/deep/file', '/tmp/many/50%']
  const written = await it.sandbox.files.writeFiles(paths.map((path) => ({ path, data: path })))
  assert.deepEqual(written.map((file) => file.path), [paths[0], `/home/user/${paths[1]}`, paths[2]])
  for (const path of paths) assert.equal(await it.sandbox.files.read(path), path)
})

test('metadata is stored, replaced and cleared', async () => {
  const { files } = it.sandbox
  assert.deepEqual((await files.write('tagged', 'x', { metadata: { Author: 'ada', n: '1' } })).metadata, { author: 'ada', n: '1' })
  assert.deepEqual((await files.getInfo('tagged')).metadata, { author: 'ada', n: '1' })
  await files.write('tagged', 'x', { metadata: { n: '2' } })
  assert.deepEqual((await files.list('.')).find((entry) => entry.name === 'tagged').metadata, { n: '2' })
  await files.write('tagged', 'x')
  assert.equal((await files.getInfo('tagged')).metadata, undefined)
  await rejects(files.write('tagged', 'lost', { metadata: { big: 'x'.repeat(5000) } }), 'InvalidArgumentError', /4096/)
  assert.equal(await files.read('tagged'), 'x')
})

test('the errors of read and write', async () => {
  const { files } = it.sandbox
  await rejects(files.read('/absent'), 'FileNotFoundError')
  await rejects(files.read('/etc/passwd/below'), 'FileNotFoundError')
  await rejects(files.read('/tmp'), 'InvalidArgumentError', /is a directory/)
  await rejects(files.read('/dev/zero'), 'InvalidArgumentError', /not a regular file/)
  await rejects(files.read('/etc/passwd', { user: 'nobody-here' }), 'AuthenticationError')
  await rejects(files.write('/tmp', 'x'.repeat(5 << 20)), 'InvalidArgumentError', /is a directory/)
  await rejects(files.write('/etc/passwd/below', 'x'), 'InvalidArgumentError', /not a directory/)
  await rejects(files.write('/dev/shm/large', new ArrayBuffer(70 << 20)), 'NotEnoughSpaceError')
  await files.remove('/dev/shm/large')
})

test('makeDir, list, getInfo, exists, rename and remove', async () => {
  const { files } = it.sandbox
  assert.equal(await files.makeDir('tree/b/deep'), true)
  assert.equal(await files.makeDir('tree/b'), false)
  await it.sandbox.commands.run('cd tree; printf 12345 >a; chmod 640 a; touch b/deep/file c; ln -s b link; ln -s absent dangling')
  await rejects(files.makeDir('tree/a'), 'InvalidArgumentError')

  const names = async (options) => (await files.list('tree', options)).map((entry) => `${entry.path.replace('/home/user/tree/', '')}:${entry.type}`).join(' ')
  assert.equal(await names(), 'a:file b:dir c:file dangling:symlink link:symlink')
  assert.equal(await names({ depth: 3 }), 'a:file b:dir b/deep:dir b/deep/file:file c:file dangling:symlink link:symlink')
  await rejects(files.list('absent'), 'FileNotFoundError')
  await rejects(files.list('tree/a'), 'InvalidArgumentError')

  const info = await files.getInfo('tree/a')
  assert.partialDeepStrictEqual(info, { name: 'a', path: '/home/user/tree/a', type: 'file', size: 5, mode: 0o640, permissions: '-rw-r-----', owner: 'user', group: 'user' })
  assert.ok(Math.abs(info.modifiedTime - Date.now()) < 60_000)
  assert.equal((await files.getInfo('tree/link')).symlinkTarget, '/home/user/tree/b')
  await rejects(files.getInfo('absent'), 'FileNotFoundError')

  assert.partialDeepStrictEqual(await files.rename('tree/a', 'moved/to/a2'), { path: '/home/user/moved/to/a2', size: 5 })
  await rejects(files.rename('tree/a', 'elsewhere/a'), 'FileNotFoundError')
  assert.deepEqual(await Promise.all(['tree/a', 'moved/to/a2', 'elsewhere', 'tree/c/below'].map((path) => files.exists(path))), [false, true, false, false])
  await files.remove('tree')
  await files.remove('tree')
  assert.equal(await files.exists('tree'), false)
})

test('watchDir reports each kind of change', async () => {
  const { files } = it.sandbox
  await files.makeDir('watched/old')
  const events = { flat: [], deep: [] }
  const entries = {}
  const flat = await files.watchDir('watched', (event) => events.flat.push(`${event.type} ${event.name}`))
  const deep = await files.watchDir('watched', (event) => {
    events.deep.push(`${event.type} ${event.name}`)
    if (event.entry) entries[event.name] = event.entry
  }, { recursive: true, includeEntry: true, allowNetworkMounts: true })

  await it.sandbox.commands.run('cd watched; echo x >old/file; mkdir -p new/deeper; echo xy >new/deeper/file; echo x >f; chmod 600 f; mv f g; rm g')
  const top = ['create new', 'create f', 'write f', 'chmod f', 'rename f', 'create g', 'remove g']
  await eventually(() => assert.deepEqual([...new Set(events.flat)], top))
  await eventually(() => assert.deepEqual([...top, 'create old/file', 'create new/deeper/file'].filter((event) => !events.deep.includes(event)), []))
  assert.equal(entries['old/file'].path, '/home/user/watched/old/file')

  await flat.stop()
  await files.rename('watched/new', 'watched/renamed')
  await eventually(() => assert.ok(events.deep.includes('create renamed/deeper/file')))
  await files.write('watched/renamed/deeper/later', 'x')
  await eventually(() => assert.ok(events.deep.includes('write renamed/deeper/later')))
  assert.ok(!events.flat.includes('create renamed'))
  await deep.stop()

  await rejects(files.watchDir('absent', () => {}), 'FileNotFoundError')
  await rejects(files.watchDir('/etc/passwd', () => {}), 'InvalidArgumentError')
  const ended = Promise.withResolvers()
  await files.watchDir('watched', () => {}, { timeoutMs: 1500, onExit: ended.resolve })
  assert.equal((await ended.promise).name, 'TimeoutError')
})

test('a signed URL transfers one file, with no token', async () => {
  const { sandbox } = it
  // With E2B_SANDBOX_URL, the SDK leaves the sandbox out of the URL.
  const send = (url, init = {}) => fetch(url, { ...init, headers: { ...init.headers, ...routingHeaders(sandbox, 49983) } })
  const form = new FormData()
  form.append('file', new Blob(['0123456789']), 'ignored')
  const [up, down] = [await sandbox.uploadUrl('/tmp/signed', { useSignatureExpiration: 60 }), await sandbox.downloadUrl('/tmp/signed', { user: 'root' })]
  assert.equal((await send(up, { method: 'POST', body: form })).status, 200)
  assert.equal(await (await send(down)).text(), '0123456789')
  assert.equal(await (await send(down, { headers: { Range: 'bytes=2-4' } })).text(), '234')

  const expired = await sandbox.downloadUrl('/tmp/signed', { useSignatureExpiration: -10 })
  for (const response of [await send(up), await send(down, { method: 'POST', body: form }), await send(down.replace('signed', 'other')), await send(expired)]) {
    assert.equal(response.status, 401)
  }
  if (byHeaders) assert.match((await (await fetch(down)).json()).message, /names no sandbox/)
})
