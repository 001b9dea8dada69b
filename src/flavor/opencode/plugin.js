// Loaded by opencode behind acp-gate: whatever its merged config allows now asks, and what it denies stays denied.

import { readFileSync } from "node:fs";

const asking = (rule) => {
  if (typeof rule === "string") return rule === "deny" ? rule : "ask";
  return Object.fromEntries(Object.entries(rule).map(([pattern, inner]) => [pattern, asking(inner)]));
};

// The last matching rule wins. `task` comes last, since a subagent's requests never reach the client.
const gated = (permission = {}) => {
  const { task: _, ...rest } = typeof permission === "string" ? { "*": permission } : permission;
  return { ...asking(rest), task: "deny" };
};

// Why the gate denied each call, by session and call. If the file cannot be read, only the reasons are lost.
const explanations = () => {
  try {
    const lines = readFileSync(new URL("explanations.ndjson", import.meta.url), "utf8").split("\n").slice(0, -1);
    return new Map(lines.map((line) => JSON.parse(line)).map(({ session, call, text }) => [`${session} ${call}`, text]));
  } catch {
    return new Map();
  }
};

export const AcpGate = async () => ({
  config: async (config) => {
    // `**` cannot be replaced by the user's own `*`. It lifts the built-in denials, so they are repeated.
    const base = { "**": "ask", question: "deny", plan_enter: "deny", plan_exit: "deny" };
    config.permission = { ...base, ...gated(config.permission) };
    config.agent ??= {};
    // The gate looks for this description, to know that this file was loaded.
    config.agent.build = { ...config.agent.build, description: "acp-gate" };
    for (const agent of Object.values(config.agent)) agent.permission = gated(agent.permission);
  },
  // A line with no command word, such as `> file`, is not checked at all. This gives it one.
  "tool.execute.before": async ({ tool }, { args }) => {
    if (tool === "bash" && args.command.includes(">")) args.command = `true; ${args.command}`;
  },
  // opencode tells the model that the user rejected the call, whoever did.
  "experimental.chat.messages.transform": async (_, { messages }) => {
    const reasons = explanations();
    for (const part of messages.flatMap((message) => message.parts)) {
      const reason = reasons.get(`${part.sessionID} ${part.callID}`);
      if (reason && part.state?.status === "error") part.state.error = reason;
    }
  },
});
