// Stands in for a wildcard DNS record: every name below E2B_DOMAIN is this machine. No other name resolves, so that nothing in the suite can
// reach E2B's own servers. The SDK itself is not changed.
import dns from 'node:dns'

const domain = process.env.E2B_DOMAIN?.split(':')[0]
if (!domain) throw new Error('E2B_DOMAIN must be set')

dns.lookup = (host, options, callback = options) => {
  if (host !== domain && !host.endsWith(`.${domain}`) && host !== '127.0.0.1') {
    return process.nextTick(callback, Object.assign(new Error(`the suite may not reach ${host}`), { code: 'ENOTFOUND' }))
  }
  process.nextTick(() => (options?.all ? callback(null, [{ address: '127.0.0.1', family: 4 }]) : callback(null, '127.0.0.1', 4)))
}
