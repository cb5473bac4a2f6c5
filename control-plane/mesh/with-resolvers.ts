// libp2p calls Promise.withResolvers, which Node 20 lacks. Import this before any libp2p package.

function withResolvers(): object {
  let settlers: object | undefined;
  const promise = new Promise((resolve, reject) => {
    settlers = { resolve, reject };
  });
  return { promise, ...settlers };
}

if (!('withResolvers' in Promise)) {
  Object.defineProperty(Promise, 'withResolvers', { value: withResolvers, writable: true, configurable: true });
}
