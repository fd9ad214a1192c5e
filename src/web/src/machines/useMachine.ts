import { useLayoutEffect } from "preact/hooks";
import { runtimeModeLabels } from "../composer/modeLabels";
import { idOn, machineProblem, shownMachine } from "../state/machine";
import { useQuery } from "../ui/hooks";

const modes = Object.keys(runtimeModeLabels);

/** While its screen is open, the app's pickers and names are those of this machine. */
export function useMachine(environmentId: string, everyMs?: number) {
  const options = { version: Boolean(machineProblem.value), everyMs };
  const links = useQuery("t3d.t3_environment_links", {}).data?.links;
  const projects = useQuery("t3d.t3_project_list", { environmentId }, options);
  const providers = useQuery("t3d.provider_list", { environmentId }, options);
  const link = links?.find((each) => each.environmentId === environmentId);
  useLayoutEffect(() => {
    const allowed = modes.slice(0, modes.indexOf(link?.access ?? "") + 1);
    shownMachine.value = {
      label: link?.label,
      projects: projects.data?.projects.map((each) => ({ ...each, id: idOn(environmentId, each.id) })) ?? [],
      providers: (providers.data?.providers ?? []).map((each) => ({
        ...each,
        supportedRuntimeModes: each.supportedRuntimeModes.filter((mode) => allowed.includes(mode)),
      })),
    };
  }, [link, projects.data, providers.data]);
  useLayoutEffect(() => () => (shownMachine.value = undefined), []);
  const isLoaded = Boolean(link && projects.data && providers.data);
  return { links, link, isLoaded, error: projects.error ?? providers.error };
}
