// This module keeps the page up to date with the HTML that the server sends as events.
import { followLog } from "./log.js";

const main = document.getElementById("main");
const stopped = document.getElementById("stopped");
let source;

// morph updates only the nodes that differ, so that the focus, the selection and typed text are kept.
function morph(shown, wanted) {
  const children = [...wanted.childNodes];
  children.forEach((next, i) => {
    const node = shown.childNodes[i];
    if (!node) shown.append(next);
    else if (node.nodeName !== next.nodeName || node.id !== next.id || (node.nodeName === "OPTION" && !node.isEqualNode(next))) node.replaceWith(next);
    else if (node.nodeType !== Node.ELEMENT_NODE) node.data === next.data || (node.data = next.data);
    else if (!node.hasAttribute("data-keep") && !node.isEqualNode(next)) {
      for (const name of node.getAttributeNames()) next.hasAttribute(name) || node.removeAttribute(name);
      for (const { name, value } of next.attributes) node.setAttribute(name, value);
      morph(node, next);
    }
  });
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
}

function show({ data }) {
  const wanted = document.createElement("template");
  wanted.innerHTML = JSON.parse(data); // The server's templates have escaped all text in this HTML.
  const link = main.contains(document.activeElement) && document.activeElement.getAttribute("href");
  morph(main, wanted.content);
  // Rows can change their order, so the focus is moved back to the link that had it.
  if (link && document.activeElement.getAttribute("href") !== link) main.querySelector(`a[href="${CSS.escape(link)}"]`)?.focus({ preventScroll: true });
  stopped.hidden = true;
  followLog();
}

// connect opens the event stream. A hidden tab keeps no stream open, because a browser allows only six connections to one host.
function connect() {
  source?.close();
  followLog();
  if (document.hidden) return;
  source = new EventSource(location.pathname + location.search);
  source.onmessage = show;
  source.onerror = () => (stopped.hidden = false);
}

addEventListener("input", ({ target: { form } }) => {
  if (!form) return;
  history.replaceState(null, "", "?" + new URLSearchParams([...new FormData(form)].filter(([, value]) => value)));
  connect();
});
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
addEventListener("beforeunload", () => (source.onerror = null));
document.addEventListener("visibilitychange", connect);
connect();
