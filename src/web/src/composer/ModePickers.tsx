import { Bot, Shield } from "lucide-preact";
import type { ProviderView, RuntimeMode, WholeModelChoice } from "../protocol/operations";
import type { ChosenModes } from "../protocol/records";
import { findProvider, obstacleOf, providers } from "../state/providers";
import { optionsOf, Picker, Segments } from "../ui/fields";
import { words } from "../ui/format";
import { Badge } from "../ui/parts";
import { interactionModeLabels, modeLabel, runtimeModeLabels } from "./modeLabels";

const usualModel = (provider?: ProviderView) =>
  provider?.models.find((model) => model.isDefault) ?? provider?.models[0];

export const usualSelection = (instanceId: string): WholeModelChoice => ({
  instanceId,
  model: usualModel(findProvider(instanceId))?.slug ?? "default",
  options: [],
});

export function ModelPickers(props: {
  modelSelection: WholeModelChoice;
  onChange: (change: { modelSelection: WholeModelChoice }) => void;
}) {
  const { modelSelection, onChange } = props;
  const { instanceId, options = [] } = modelSelection;
  const provider = findProvider(instanceId);
  const model =
    provider?.models.find(({ slug }) => slug === modelSelection.model) ??
    (modelSelection.model === "default" ? usualModel(provider) : undefined);
  const setOption = (id: string, value: string) => {
    const others = options.filter((option) => option.id !== id);
    onChange({ modelSelection: { ...modelSelection, options: value ? [...others, { id, value }] : others } });
  };
  const providerOption = (each: ProviderView) => ({
    value: each.instanceId,
    label: obstacleOf(each) ? `${each.displayName} (${obstacleOf(each)?.toLowerCase()})` : each.displayName,
    disabled: !each.enabled || !each.installed,
  });
  return (
    <>
      <Picker
        label="Provider"
        icon={Bot}
        value={instanceId}
        options={providers.value.map(providerOption)}
        onChange={(id) => onChange({ modelSelection: usualSelection(id) })}
      />
      <Picker
        label="Model"
        value={model?.slug ?? modelSelection.model}
        options={provider?.models.map(({ slug, name }) => ({ value: slug, label: name })) ?? []}
        onChange={(slug) => onChange({ modelSelection: { instanceId, model: slug, options: [] } })}
      />
      {model?.capabilities?.optionDescriptors?.map(({ id, label, options: values }) => {
        const usual = values?.find((value) => value.isDefault)?.id;
        const unset = usual ? [] : [{ value: "", label: `Default ${label.toLowerCase()}` }];
        return (
          values && (
            <Picker
              key={id}
              label={words(label)}
              value={String(options.find((option) => option.id === id)?.value ?? usual ?? "")}
              options={[...unset, ...values.map((value) => ({ value: value.id, label: words(value.id) }))]}
              onChange={(value) => setOption(id, value)}
            />
          )
        );
      })}
    </>
  );
}

interface Props {
  modes: ChosenModes;
  /** Offers to name no runtime mode, under this label. */
  defaultLabel?: string;
  /** A link cannot change a thread's modes. */
  onlyModel?: boolean;
  onChange: (change: Partial<ChosenModes>) => void;
}

export function ModePickers({ modes, defaultLabel, onlyModel, onChange }: Props) {
  const { modelSelection, runtimeMode, interactionMode, sandbox } = modes;
  const provider = findProvider(modelSelection.instanceId);
  const modeOptions = optionsOf(runtimeModeLabels).map(({ value }) => ({
    value,
    label: modeLabel(value, sandbox),
    disabled: provider?.supportedRuntimeModes?.includes(value) === false,
  }));
  if (onlyModel && runtimeMode) {
    return (
      <div class="pickers">
        <ModelPickers modelSelection={modelSelection} onChange={onChange} />
        <Badge>{`${modeLabel(runtimeMode, sandbox)} · ${interactionModeLabels[interactionMode]}`}</Badge>
      </div>
    );
  }
  return (
    <div class="pickers">
      <ModelPickers modelSelection={modelSelection} onChange={onChange} />
      <Picker<RuntimeMode | "">
        label="Runtime mode"
        icon={Shield}
        value={runtimeMode ?? ""}
        options={defaultLabel ? [{ value: "", label: defaultLabel }, ...modeOptions] : modeOptions}
        onChange={(mode) => onChange({ runtimeMode: mode || undefined })}
      />
      <Segments
        label="Build or plan"
        value={interactionMode}
        options={optionsOf(interactionModeLabels)}
        onChange={(mode) => onChange({ interactionMode: mode })}
      />
    </div>
  );
}
