// Prevents a repeated click or key press from reversing the action of the first.

const COOLDOWN_MILLISECONDS = 1000;
const CONTROL_SELECTOR = "button:not(.repeatable), .switch";
const cooldownTimers = new WeakMap();

/** Ignore multi-clicks, key auto-repeat and activations during a cooldown, on every control. */
export function installActivationFilter() {
  function filterEvent(event) {
    const control = event.target.closest?.(CONTROL_SELECTOR);
    if (!control) return;
    const isRepeat =
      event.type === "click" ? event.detail > 1 : event.repeat && event.key === "Enter";
    if (isRepeat || (event.type === "click" && control.ariaDisabled === "true")) {
      event.preventDefault();
      event.stopPropagation();
    }
  }
  for (const type of ["click", "keydown"]) addEventListener(type, filterEvent, { capture: true });
}

/**
 * Start or cancel the cooldown of `control`. Start it when a toggle's next activation would resume
 * listening. It uses aria-disabled, because the `disabled` attribute removes keyboard focus.
 */
export function setCooldown(control, isActive) {
  clearTimeout(cooldownTimers.get(control));
  control.ariaDisabled = isActive ? "true" : null;
  if (!isActive) return;
  cooldownTimers.set(control, setTimeout(setCooldown, COOLDOWN_MILLISECONDS, control, false));
}
