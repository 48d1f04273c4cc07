// Calls the server with the token. It is kept in localStorage, since a cookie would also go to
// every other server on this machine, whatever its port.

const RETRY_MS = 1000;
const ZONE = { "Apiary-Time-Zone": Intl.DateTimeFormat().resolvedOptions().timeZone };

export function call(url, { token = localStorage.token, headers = {}, ...options } = {}) {
  return fetch(url, { ...options, headers: { ...headers, ...ZONE, Authorization: `Bearer ${token}` } });
}

// EventSource cannot send a header. Runs until `signal` is aborted or the token is refused.
export async function follow(lastId, signal, { onEvent, onLink }) {
  while (!signal.aborted) {
    try {
      const answer = await call("/api/stream", { signal, headers: { "Last-Event-ID": lastId } });
      if (answer.status === 401) return onEvent({});
      if (answer.ok) {
        onLink(true);
        for await (const frame of frames(answer.body)) {
          lastId = frame.id ?? lastId;
          if (frame.data) onEvent(JSON.parse(frame.data));
        }
      }
    } catch {
      // The server is restarting, or the tab was hidden.
    }
    if (!signal.aborted) onLink(false);
    await new Promise((wake) => setTimeout(wake, RETRY_MS));
  }
}

async function* frames(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      yield Object.fromEntries([...block.matchAll(/^(\w+): (.*)$/gm)].map((line) => line.slice(1)));
    }
  }
}
