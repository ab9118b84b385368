/* An MCP Apps host on the official bridge. The test relays `callTool` to a real server. */
import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

/* What the specification lets a view do by default. */
const POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";

window.show = async (html, input, result) => {
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.sandbox = "allow-scripts";
  frame.width = 900;
  const abilities = { serverTools: {}, openLinks: {} };
  const bridge = new AppBridge(null, { name: "tests", version: "0" }, abilities, {
    hostContext: { theme: "dark" },
  });
  window.bridge = bridge;
  bridge.oncalltool = (params) => window.callTool(params);
  bridge.onsizechange = ({ height }) => (frame.height = height);
  bridge.onopenlink = async ({ url }) => ((window.opened = url), {});
  bridge.oninitialized = async () => {
    await bridge.sendToolInput({ arguments: input });
    await bridge.sendToolResult(result);
  };
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  const policy = `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`;
  frame.srcdoc = html.replace("<meta", `${policy}<meta`);
};
