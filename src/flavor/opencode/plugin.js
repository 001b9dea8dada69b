// Loaded by opencode behind acp-gate: whatever its merged config allows now asks, and what it denies stays denied.

const asking = (rule) => {
  if (typeof rule === "string") return rule === "deny" ? rule : "ask";
  return Object.fromEntries(Object.entries(rule).map(([pattern, inner]) => [pattern, asking(inner)]));
};

// The last matching rule wins. `task` comes last, since a subagent's requests never reach the client.
const gated = (permission = {}) => {
  const { task: _, ...rest } = typeof permission === "string" ? { "*": permission } : permission;
  return { ...asking(rest), task: "deny" };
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
});
