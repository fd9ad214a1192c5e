import type { ScheduleView } from "../protocol/operations";

export function describe({ schedule, description }: ScheduleView) {
  if (schedule.type !== "webhook") {
    return description.charAt(0).toUpperCase() + description.slice(1);
  }
  const request = schedule.signature ? "A signed request" : "A request";
  return schedule.filters?.length ? `${request} that passes its filters` : request;
}
