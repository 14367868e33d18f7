// The suite is run by e2e/sdk_test.go, which sets E2B's variables and these:
//   TEMPLATE   a pool of the example's image
//   OTHER_KEY  an API key of another namespace
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { after, before } from 'node:test'
import { setTimeout as delay } from 'node:timers/promises'
import { Sandbox } from 'e2b'

export const template = process.env.TEMPLATE

// byHeaders says how the SDK names a sandbox to the edge. Otherwise it uses a host name, over TLS.
export const byHeaders = Boolean(process.env.E2B_SANDBOX_URL)

// create returns a sandbox that is killed when the test ends.
export async function create(t, options = {}) {
  const sandbox = await Sandbox.create(options.template ?? template, options)
  t.after(() => sandbox.kill())
  return sandbox
}

// shared returns an object whose field sandbox serves all tests of a file.
export function shared(options = {}) {
  const holder = {}
  before(async () => (holder.sandbox = await Sandbox.create(template, options)))
  after(() => holder.sandbox?.kill())
  return holder
}

export const output = async (sandbox, command, options) => (await sandbox.commands.run(command, options)).stdout.trim()

// eventually repeats a check until it passes.
export async function eventually(check) {
  for (const deadline = Date.now() + 60_000; ; await delay(50)) {
    try {
      return await check()
    } catch (error) {
      if (Date.now() > deadline) throw error
    }
  }
}

export const rejects = (promise, name, message = /./) => assert.rejects(promise, { name, message })

// fetchPort sends a request to a sandbox's port, in the way that the suite is run with.
export function fetchPort(sandbox, port, path, init = {}) {
  if (!byHeaders) return fetch(`https://${sandbox.getHost(port)}${path}`, init)
  return fetch(process.env.E2B_SANDBOX_URL + path, { ...init, headers: { ...init.headers, ...routingHeaders(sandbox, port) } })
}

export const routingHeaders = (sandbox, port) => (byHeaders ? { 'E2b-Sandbox-Id': sandbox.sandboxId, 'E2b-Sandbox-Port': String(port) } : {})

// startServer runs server.py in a sandbox, and returns once it listens.
export async function startServer(sandbox, address, port) {
  await sandbox.files.write('server.py', readFileSync(new URL('server.py', import.meta.url), 'utf8'))
  const listening = Promise.withResolvers()
  const handle = await sandbox.commands.run(`python3 server.py ${address} ${port}`, { background: true, timeoutMs: 0, onStdout: listening.resolve })
  await Promise.race([listening.promise, handle.wait()])
  await handle.disconnect()
}
