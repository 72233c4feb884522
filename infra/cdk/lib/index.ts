export type { Target } from "./permissions.js";
export type { Code, ExistingTable, WaitpointProps } from "./props.js";
export { WaitForApproval, type WaitForApprovalProps, WaitForEvent, type WaitForEventProps } from "./tasks.js";
export { Waitpoint } from "./waitpoint.js";
