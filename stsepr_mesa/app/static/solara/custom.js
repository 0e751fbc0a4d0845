// Solara runs a file of this name before anything else.
// anywidget gives a widget two seconds to load, and drops its messages for good if it took longer.
// A busy computer does take longer. Nothing else on the page sets such a time limit.
{
  const timeout = AbortSignal.timeout.bind(AbortSignal);
  AbortSignal.timeout = (milliseconds) => timeout(Math.max(milliseconds, 600_000));
}
