// This module follows the log on a workload's page.
const keptCharacters = 200_000;
const retryMilliseconds = 10_000;
let current;

export function followLog(restart = false) {
  const section = document.hidden ? null : document.getElementById("log");
  if (!restart && section === current?.section) return;
  current?.control.abort();
  current = { section, control: new AbortController() };
  if (section) follow(section, current.control.signal);
}

async function get(path, signal) {
  const response = await fetch(location.pathname + path, { signal });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function follow(section, signal) {
  const [select, pre, status] = section.querySelectorAll("select, pre, p");
  select.onchange = () => followLog(true);
  try {
    const chosen = select.value;
    const names = await (await get("/containers", signal)).json();
    select.replaceChildren(...names.map((name) => new Option(name, name, false, name === chosen)));
    select.hidden = names.length < 2;
    status.textContent = "The log is empty so far.";
    const reader = (await get("/log?of=" + encodeURIComponent(select.value), signal)).body.pipeThrough(new TextDecoderStream()).getReader();
    pre.replaceChildren();
    for (let kept = 0, part; !(part = await reader.read()).done; ) {
      const atEnd = pre.scrollTop + pre.clientHeight >= pre.scrollHeight - 4;
      pre.append(part.value); // Appending keeps the user's selection, which replacing the whole text would lose.
      for (kept += part.value.length; kept > keptCharacters && pre.firstChild !== pre.lastChild; pre.firstChild.remove()) kept -= pre.firstChild.length;
      pre.hidden = false;
      status.textContent = "Following the log.";
      if (atEnd) pre.scrollTop = pre.scrollHeight;
    }
    status.textContent = "The log has ended.";
  } catch (error) {
    if (!signal.aborted) status.textContent = error.message;
  }
  setTimeout(() => signal.aborted || followLog(true), retryMilliseconds);
}
