// Filling in the parts of a record. Each function takes a part that is still all zero.
#pragma once

#include "flat/scene.h"
#include "preparing/record_writer.h"
#include "scene/scene.h"

namespace dmc2gym {

// Of the scene's geom `index`. `texture` is that geom's or null, and `viewer` is the camera's
// place.
void prepare_object(Object& object, const Scene& scene, int index, const FlatTexture* texture,
                    Vec3 viewer);

// The next two need the objects of `flat`.

// Culls and sorts them. `mirror` is null for the camera's own view, and `viewer` is the real
// camera's place in either case.
void prepare_view(CameraView& view, const Scene& scene, const FlatScene& flat, const Rays& rays,
                  const Object* mirror, Vec3 viewer, RecordWriter& writer);

// It needs the direct view too.
void prepare_light(Light& light, const LightRecord& record, const Settings& settings,
                   const FlatScene& flat, RecordWriter& writer);

}  // namespace dmc2gym
