"""
Your own folder
===============

Go from a folder for each class to a tuned classifier, see its mistakes and its reasons, and
store it. This needs the ``io`` and ``plot`` extras.
"""

# %%
# These files stand in for yours: ``scans/mug/5.ply`` and so on. Meshes, LAS, PCD and text tables
# are read in the same way.
import pickle
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from sklearn.model_selection import GridSearchCV, train_test_split

from skpointfeat import PointCloudClassifier
from skpointfeat.datasets import load_folder, make_shapes
from skpointfeat.io import read_cloud, write_cloud
from skpointfeat.plot import plot_clouds, plot_importance

scratch = TemporaryDirectory()
folder = Path(scratch.name, "scans")
made = make_shapes(80, (800, 1000), classes=["chair", "slatted_chair", "cup", "mug"])
for number, (cloud, label) in enumerate(zip(*made, strict=True)):
    (folder / label).mkdir(parents=True, exist_ok=True)
    write_cloud(folder / label / f"{number}.ply", cloud)

# %%
# Start here with your own ``folder``. A file is read only when its cloud is used.
clouds, labels = load_folder(folder, return_X_y=True)
train, test, train_labels, test_labels = train_test_split(
    clouds, labels, stratify=labels, random_state=0
)

# %%
# The setting that matters most is which rotations must not change the class. If your objects lie
# on their sides in the pictures below, also pass ``up_axis``.
search = GridSearchCV(PointCloudClassifier(), {"rotation": ["z", "any"]}, cv=2)
model = search.fit(train, train_labels).best_estimator_
print(search.best_params_)
print(f"Accuracy: {model.score(test, test_labels):.3f}")

# %%
# Any mistakes are drawn first. ``test.sources`` has the file for each number.
plot_clouds(test, test_labels, model.predict(test))

# %%
# Hiding one patch at a time shows which points make this a mug.
plot_importance(model, clouds[labels == "mug"][0])

# %%
# A fitted model pickles like any other.
stored = Path(scratch.name, "model.pkl")
stored.write_bytes(pickle.dumps(model))
print(pickle.loads(stored.read_bytes()).predict([read_cloud(clouds.sources[0])]))
scratch.cleanup()
plt.show()
