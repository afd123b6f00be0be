// Refusing a scene that would be drawn wrongly.
#pragma once

#include <stdexcept>

#include "scene/scene.h"

namespace dmc2gym {

// The scene has a feature that this renderer doesn't draw. The message names it.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Throws Unsupported, or std::invalid_argument for a scene that refers to a texture it lacks.
void validate(const Scene& scene);

}  // namespace dmc2gym
